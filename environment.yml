# conda env create -f environment.yml && conda activate stulong
# The libraries are those of pyproject.toml, at the versions of constraints.txt: pandas, mlxtend, matplotlib, seaborn,
# jupyterlab, nbval, papermill and the rest. They come from PyPI, as conda-forge has not built all for Python 3.15.
name: stulong
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[test]
