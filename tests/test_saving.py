from pathlib import Path

import pytest

from stulong.saving import all_or_nothing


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
