"""What version 0.1 left in users' folders still opens: its manifests, its fetched tables and its codebook."""

import json
import os
import shutil
import time
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pytest

from stulong import load_entry, load_follow_up
from stulong.manifest import MANIFEST
from stulong.saving import all_or_nothing

RELEASED = Path(__file__).with_name("released")
TICK = 0.02  # longer than a step of the clock that stamps files


def test_fetched_tables_load_as_they_did():
    loaded, _ = load_follow_up(RELEASED / "fetched" / "Entry.csv")
    assert loaded.to_csv(index=False, lineterminator="\n") == (RELEASED / "fetched" / "loaded.csv").read_text("utf-8")


def test_a_corrected_codebook_is_followed(tmp_path):
    folder = shutil.copytree(RELEASED / "fetched", tmp_path / "real")
    codebook = folder / "codebook.toml"
    codebook.write_text(codebook.read_text("utf-8").replace('4 = "university"', '4 = "college"'), "utf-8")
    expected = pd.read_csv(folder / "loaded.csv")["Education"].replace("university", "college").tolist()
    assert "college" in expected
    assert load_entry(folder / "Entry.csv")["Education"].tolist() == expected


@pytest.fixture(params=["mined", "fetched"])
def earlier(request, tmp_path):
    """A folder filled in the order that version 0.1 kept, the command, and the files that have no checksum."""
    manifest = (RELEASED / request.param / MANIFEST).read_bytes()
    ((command, files),) = json.loads(manifest).items()
    names = sorted(name for name, recorded in files.items() if not recorded)
    for name in names:
        (tmp_path / "draft" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "draft" / name).write_text("earlier")
    time.sleep(TICK)
    (tmp_path / "draft" / MANIFEST).write_bytes(manifest)
    for name in [MANIFEST, *names]:
        (tmp_path / "out" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "draft" / name).rename(tmp_path / "out" / name)
    time.sleep(TICK)
    return tmp_path / "out", command, names


def kept_by_a_run(folder, command, names):
    with all_or_nothing(folder, command) as draft:
        for name in names:
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text("new")
    assert all((folder / name).read_text() == "new" for name in names)
    return [path.read_text() for path in folder.rglob("*.kept-*")]


def test_only_the_edited_file_is_kept_and_the_manifest_gains_its_checksums(earlier):
    folder, command, names = earlier
    (folder / names[0]).write_text("my edit")
    assert kept_by_a_run(folder, command, names) == ["my edit"]
    assert json.loads((folder / MANIFEST).read_bytes()) == {command: dict.fromkeys(names, sha256(b"new").hexdigest())}


def test_an_edit_is_kept_though_a_copy_made_the_manifest_newer(earlier):
    folder, command, names = earlier
    (folder / names[0]).write_text("my edit")
    copy = shutil.copytree(folder, folder.with_name("copy"), copy_function=shutil.copy)
    time.sleep(TICK)
    shutil.copy(folder / MANIFEST, copy)
    assert "my edit" in kept_by_a_run(copy, command, names)


def test_an_edit_is_kept_though_another_command_has_rewritten_the_manifest(earlier):
    folder, command, names = earlier
    (folder / names[0]).write_text("my edit")
    time.sleep(TICK)
    assert kept_by_a_run(folder, "report", ["README.md"]) == []
    assert "my edit" in kept_by_a_run(folder, command, names)


def test_an_older_file_that_was_moved_in_later_is_kept(earlier, monkeypatch):
    folder, command, names = earlier
    monkeypatch.setattr("stulong.manifest.MOVING_SECONDS", TICK / 2)
    (mine := folder.with_name("mine")).write_text("my version")
    os.utime(mine, (0, 0))
    mine.replace(folder / names[0])
    assert "my version" in kept_by_a_run(folder, command, names)
