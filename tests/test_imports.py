"""Imports flow one way, along the data's way through the package."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import stulong

PACKAGE = Path(stulong.__file__).parent
# "base" is every other module at the top of the package. "public" is the package itself, which hands out all the names.
ORDER = [
    "errors",
    "core",
    "base",
    "reading",
    "preparing",
    "models",
    "counting",
    "evidence",
    "mining",
    "study",
    "analysis",
    "report",
    "explorer",
    "workbook",
    "public",
    "cli",
    "__main__",
]
SHOWING_ITSELF = "stulong.analysis.pipeline imports stulong.report"  # lazily, for `save` and the like


def layer_of(module):
    """The layer of a dotted name in the package. A folder that is not in ORDER is a layer without a place."""
    top = [*module.split("."), ""][1]
    if top in ORDER or (top and (PACKAGE / top / "__init__.py").exists()):
        return top
    return "base" if top == "__version__" or (PACKAGE / f"{top}.py").exists() else "public"


def imported(source, package):
    """Every name that the source imports, also inside functions and for type checkers."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def against_the_flow(source, module):
    allowed = ORDER[: ORDER.index(layer_of(module)) + 1]
    own = [name for name in imported(source, module.rpartition(".")[0]) if name.split(".")[0] == "stulong"]
    return [name for name in own if layer_of(name) not in allowed]


def test_no_module_imports_from_a_later_layer():
    files = [path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"]
    assert len(files) > 50
    faults = []
    for path in files:
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        faults += [f"{module} imports {name}" for name in against_the_flow(path.read_text("utf-8"), module)]
    faults = [fault for fault in faults if not fault.startswith(SHOWING_ITSELF)]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    "source",
    [
        "from stulong.report.tables import present",
        "def f():\n    import stulong.report.storing",
        "from ..study import entry",
        "from stulong import read_table",
        "from stulong import report",
        "import stulong",
    ],
)
def test_each_way_of_importing_is_seen(source):
    assert len(against_the_flow(source, "stulong.mining.rules")) == 1
    assert not against_the_flow(source, "stulong.cli.commands")
