import os
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from stulong.saving import MANIFEST, all_or_nothing, write_whole


def contents(folder):
    return {path.name: path.read_text() for path in folder.rglob("[!.]*") if path.is_file()}


def publish(folder, files):
    with all_or_nothing(folder, "report") as draft:
        for name, text in files.items():
            (draft / name).write_text(text)


def test_a_new_run_replaces_only_its_own_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "index.html").write_text("my page")
    publish(tmp_path, {"index.html": "1", "old.csv": "1", "analysis.ipynb": "1"})
    (tmp_path / "analysis.ipynb").write_text("my edit")
    publish(tmp_path, {"index.html": "2", "analysis.ipynb": "2"})
    assert contents(tmp_path) == {
        "notes.txt": "mine",
        "index.kept-1.html": "my page",
        "analysis.kept-1.ipynb": "my edit",
        "index.html": "2",
        "analysis.ipynb": "2",
    }


@pytest.mark.parametrize("step", range(6))
def test_an_interrupt_at_any_move_leaves_the_earlier_files(tmp_path, monkeypatch, step):
    publish(tmp_path, before := {"a.csv": "1", "b.csv": "1"})
    rename, calls = Path.rename, iter(range(99))

    def interrupted(source, target):
        if next(calls) == step:
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        publish(tmp_path, {"a.csv": "2", "c.csv": "2"})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["rules.csv", "index.html", "table.tex", "figure.png", "analysis.ipynb"])
def test_any_edited_file_is_kept(tmp_path, capsys, name):
    publish(tmp_path, {name: "1", "dropped.csv": "1"})
    for edited in (name, "dropped.csv"):
        (tmp_path / edited).write_text("2")
    for text in "34":
        publish(tmp_path, {name: text})
    kept = name.replace(".", ".kept-1.")
    assert contents(tmp_path) == {name: "4", kept: "2", "dropped.csv": "2"}
    assert capsys.readouterr().out.count(kept) == 1


@pytest.mark.parametrize("manifest", ["", "[]", '{"report": 3}', '{"report": {"a.csv": null, "../b.csv": ""}}'])
def test_a_broken_manifest_claims_nothing(tmp_path, manifest):
    (out := tmp_path / "out").mkdir()
    (out / MANIFEST).write_text(manifest)
    (out / "a.csv").write_text("mine")
    (tmp_path / "b.csv").write_text("mine")
    publish(out, {"a.csv": "1"})
    assert contents(tmp_path) == {"a.csv": "1", "a.kept-1.csv": "mine", "b.csv": "mine"}


RUN = """
import pathlib, sys
from stulong.saving import all_or_nothing
with all_or_nothing(pathlib.Path(sys.argv[1]), "report") as draft:
    print(draft, flush=True)
    input()
"""


def test_a_draft_is_cleared_once_its_run_is_dead_and_not_before(tmp_path):
    with subprocess.Popen([sys.executable, "-c", RUN, tmp_path], stdin=PIPE, stdout=PIPE, text=True) as other:
        draft = Path(other.stdout.readline().strip())
        publish(tmp_path, {"a.csv": "1"})
        assert draft.is_dir()
        other.kill()
    assert draft.is_dir()
    publish(tmp_path, {"a.csv": "2"})
    assert {path.name for path in tmp_path.iterdir()} == {"a.csv", MANIFEST}


def test_files_are_never_written_in_a_folder_for_the_owner_only(tmp_path, monkeypatch):
    """On Windows, that mode gives a folder rights which its files keep when they are moved out."""
    mkdir, modes = os.mkdir, []
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: modes.append(mode) or mkdir(path, mode))
    publish(tmp_path, {"a.csv": "1"})
    write_whole(tmp_path / "b.csv", b"2")
    assert set(modes) == {0o777}
    assert contents(tmp_path) == {"a.csv": "1", "b.csv": "2"}


def test_a_file_that_is_the_same_needs_no_manifest_and_no_copy(tmp_path):
    """So it is in a fresh clone, whose reports are committed without their manifest."""
    (tmp_path / "a.csv").write_text("1")
    publish(tmp_path, {"a.csv": "1"})
    assert contents(tmp_path) == {"a.csv": "1"}
