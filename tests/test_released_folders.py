"""What each release left in users' folders still opens: manifests, fetched tables, codebooks and labels."""

import json
import shutil
from hashlib import sha256
from pathlib import Path

import pandas as pd
import pytest

from stulong import load_entry, load_follow_up, read_file
from stulong.saving import MANIFEST, all_or_nothing, unedited

RELEASED = Path(__file__).with_name("released")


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


def kept_by_a_run(folder, command, names):
    with all_or_nothing(folder, command) as draft:
        for name in names:
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text("new")
    assert json.loads((folder / MANIFEST).read_bytes()) == {command: dict.fromkeys(names, sha256(b"new").hexdigest())}
    return sorted(path.read_text() for path in folder.rglob("*.kept-*"))


@pytest.mark.parametrize("released", ["mined", "fetched"])
def test_under_a_manifest_without_checksums_no_file_is_lost(tmp_path, released):
    ((command, files),) = json.loads(Path(shutil.copy(RELEASED / released / MANIFEST, tmp_path)).read_bytes()).items()
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    assert kept_by_a_run(tmp_path, command, files) == sorted(files)


def test_under_a_manifest_with_checksums_only_the_edited_file_is_kept(tmp_path):
    folder = shutil.copytree(RELEASED / "0.2" / "mined", tmp_path / "mined")
    names = {path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*.*")}
    assert unedited(folder, "mine") == names
    (folder / "rules.csv").write_text("my edit")
    assert kept_by_a_run(folder, "mine", names - {"exceptions.csv"}) == ["my edit"]
    assert not (folder / "exceptions.csv").exists()


def test_a_labels_file_is_followed_whole(tmp_path):
    (tmp_path / "survey.csv").write_text("sex,smokes\n1,0\n2,1\n2,0\n")
    reading = read_file(tmp_path / "survey.csv", labels=RELEASED / "0.2" / "labels.csv")
    assert reading.table.to_dict("list") == {"sex": ["male", "female", "female"], "smokes": ["no", "yes", "no"]}
    assert reading.labels == {"smokes": "Do you smoke, or did you?"}
