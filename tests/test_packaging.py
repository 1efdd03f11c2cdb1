import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import stulong
from stulong.bundled import ROOT


def test_conda_and_pyenv_give_the_python_that_the_project_requires():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    version = project["requires-python"].removeprefix(">=")
    python, _, own = yaml.safe_load((ROOT / "environment.yml").read_text(encoding="utf-8"))["dependencies"]
    assert python == f"python={version}"
    assert (ROOT / ".python-version").read_text(encoding="utf-8").strip() == version
    assert own["pip"] == ["--constraint constraints.txt", "--editable .[test]"]


@pytest.mark.parametrize("system", ["linux x86_64", "darwin arm64", "win32 AMD64"])
def test_every_dependency_is_pinned_within_its_range_and_with_no_address(system):
    machine = dict(zip(["sys_platform", "platform_machine"], system.split(), strict=True))

    def applying(lines):
        return [line for line in map(Requirement, lines) if not line.marker or line.marker.evaluate(machine)]

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    pins = applying((ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines())
    assert all(re.fullmatch(r"==[\w.]+", str(pin.specifier)) for pin in pins)
    versions = {canonicalize_name(pin.name): str(pin.specifier)[2:] for pin in pins}
    for needed in applying(chain(project["dependencies"], *project["optional-dependencies"].values())):
        assert versions[canonicalize_name(needed.name)] in needed.specifier, f"Run make pins for {needed}."


def test_the_dependencies_are_what_the_source_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {canonicalize_name(Requirement(line).name) for line in project["dependencies"]}
    nodes = [node for path in (ROOT / "stulong").rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    outside = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"stulong"}
    providers = packages_distributions()
    assert {canonicalize_name(providers[module][0]) for module in outside} == declared - {"jupyterlab"}


def test_help_loads_no_scientific_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "stulong", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "stulong.cli" in loaded
    assert not loaded & {"numpy", "pandas", "scipy", "numba", "matplotlib", "papermill", "IPython"}
    assert all(command in done.stdout for command in ("report", "mine", "fetch", "check", "notebooks"))


def test_every_public_name_loads_and_is_in_the_reference():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for name in stulong.__all__:
        assert getattr(stulong, name).__doc__
        assert f"`{name}" in reference


def test_a_type_checker_sees_the_public_names_and_their_signatures(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        "import stulong\n"
        "from stulong import figures\n"
        "stulong.find_rulez(1, nonsense=3)\n"
        "stulong.load_nhefs(nonsense=3)\n"
        "figures.rule_scater\n"
        "print(stulong.__version__, stulong.Design, stulong.Options, stulong.figures.rule_scatter)\n"
    )
    checker = [sys.executable, "-m", "mypy", program]
    lines = subprocess.run(checker, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    errors = [line for line in lines if "program.py:" in line and ": error:" in line]
    assert len(errors) == 3, errors
    assert 'no attribute "find_rulez"' in errors[0]
    assert 'Unexpected keyword argument "nonsense"' in errors[1]
    assert 'no attribute "rule_scater"' in errors[2]
