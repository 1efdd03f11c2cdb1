# Every target builds the environment that it needs in .venv, with Python 3.15 or later.
PYTHON ?= python3
BIN := .venv/bin
# The versions are pinned, also those that build the package. pip reads one variable or the other, by its age.
INSTALL := PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt \
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: report lab test notebooks bench pins

report: .venv/has-base
	$(BIN)/stulong report

lab: .venv/has-base
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter lab notebooks/00_overview.ipynb --ServerApp.root_dir=.

test: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadscope

# Store fresh outputs in the notebooks and in reports/, from the stand-in.
notebooks: .venv/has-base
	$(BIN)/python tests/refresh_notebooks.py
	STULONG_DATA=stand-in $(BIN)/stulong report

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(ONLY)

# Bring constraints.txt into line with pyproject.toml. UPGRADE=--upgrade also moves the pins to the newest versions.
pins: .venv/has-uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.15 --fork-strategy fewest \
		--quiet --no-annotate --no-header --output-file constraints.txt $(UPGRADE)

.venv/has-uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	touch $@

.venv/has-base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/has-test: EXTRAS = test,browser
.venv/has-bench: EXTRAS = bench
.venv/has-test .venv/has-bench: .venv/has-base
	$(INSTALL) ".[$(EXTRAS)]"
	touch $@
