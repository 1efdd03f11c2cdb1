"""Store fresh outputs in the notebooks, from the stand-in: `make notebooks`. Read the diff before committing it.

Arguments such as 03 13 choose some. The parameters of notebook 13 are first written again from `Options`.
"""

import os
import sys

import nbformat

from stulong.bundled import NOTEBOOKS
from stulong.workbook import mine
from stulong.workbook.running import Job, run


def write_options_in_their_notebook():
    notebook = nbformat.read(mine.NOTEBOOK, 4)
    (parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    parameters.source = mine.parameters_cell({})
    nbformat.write(notebook, mine.NOTEBOOK)


if __name__ == "__main__":
    os.environ["STULONG_DATA"] = "stand-in"
    paths = [path for path in sorted(NOTEBOOKS.glob("*.ipynb")) if path.name.startswith(tuple(sys.argv[1:]) or "")]
    if mine.NOTEBOOK in paths:
        write_options_in_their_notebook()
    for job, notebook in run([Job(path, path.stem) for path in paths]):
        nbformat.write(nbformat.from_dict(notebook), job.notebook)
