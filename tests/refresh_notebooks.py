"""Store fresh outputs in the notebooks, from the stand-in: `make notebooks`. Read the diff before committing it."""

import os
import sys

import nbformat

from stulong.bundled import NOTEBOOKS
from stulong.workbook.running import Job, run

if __name__ == "__main__":
    os.environ["STULONG_DATA"] = "stand-in"
    paths = [path for path in sorted(NOTEBOOKS.glob("*.ipynb")) if path.name.startswith(tuple(sys.argv[1:]) or "")]
    for path, notebook in zip(paths, run([Job(path.stem, path.stem) for path in paths], NOTEBOOKS), strict=True):
        nbformat.write(nbformat.from_dict(notebook), path)
