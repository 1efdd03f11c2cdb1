import os
import shutil
import signal

import pandas as pd
import pytest

from stulong.study.entry import STAND_IN


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A background job starts with Ctrl-C ignored, and so would every program that the tests start."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def raw():
    """The stand-in's raw rows."""
    return pd.read_csv(STAND_IN, dtype="Int64")


@pytest.fixture(scope="session")
def program():
    """Finds a program by any of its names. Without it the test is skipped, but never in CI."""

    def find(*names):
        path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
        if found := next(filter(None, (shutil.which(name, path=path) for name in names)), None):
            return found
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs {names[0]}, which is not installed.")

    return find


@pytest.fixture
def page(program):
    """A page in headless Chromium. A script error fails the test."""
    path = program("chromium", "chromium-browser", "google-chrome")
    if not os.environ.get("CI"):
        pytest.importorskip("playwright", reason="This test needs Playwright: pip install '.[browser]'.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        opened, errors = browser.new_page(viewport={"width": 1366, "height": 1400}), []
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
    assert not errors


@pytest.fixture
def elsewhere(tmp_path_factory, monkeypatch):
    """A folder with a page of the user's, to which their IPython start-up file changes. It must stay as it is."""
    folder, home = tmp_path_factory.mktemp("elsewhere"), tmp_path_factory.mktemp("ipython")
    (folder / "index.html").write_text("my page")
    (startup := home / "profile_default" / "startup").mkdir(parents=True)
    (startup / "cd.py").write_text(f"import os; os.chdir({str(folder)!r}); wandered = True")
    monkeypatch.setenv("IPYTHONDIR", str(home))
    monkeypatch.setenv("PYTHONSTARTUP", str(startup / "cd.py"))
    yield folder
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"index.html": "my page"}
