"""Writing files so that a failure leaves the earlier ones whole."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from stulong.errors import InputError

MANIFEST = ".stulong-files.json"
EDITABLE = {".ipynb"}  # users are invited to change these, so the manifest holds their checksum


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".stulong-") as folder:
        (draft := Path(folder) / path.name).write_bytes(content)
        draft.replace(path)


def _mark(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.suffix in EDITABLE else ""


def _written_before(folder: Path, command: str) -> tuple[dict[str, dict[str, str]], set[str]]:
    """The folder's manifest, and the files that a command wrote there and that are still its own."""
    try:
        manifest = {name: dict(files) for name, files in json.loads((folder / MANIFEST).read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        manifest = {}
    own = set()
    for name, mark in manifest.get(command, {}).items():
        path = folder / name
        if path.is_file() and path.resolve().is_relative_to(folder.resolve()) and _mark(path) == mark:
            own.add(name)
    return manifest, own


def _publish(draft: Path, old: Path, folder: Path, command: str) -> list[Path]:
    """Move the draft's files into the folder, all or none. Returns the user's files that were renamed to make room."""
    new = {path.relative_to(draft).as_posix(): _mark(path) for path in sorted(draft.rglob("*")) if path.is_file()}
    manifest, own = _written_before(folder, command)
    manifest = {other: {k: v for k, v in files.items() if k not in new} for other, files in manifest.items()}
    (draft / MANIFEST).write_text(json.dumps(manifest | {command: new}, indent=1) + "\n", encoding="utf-8")
    moves, kept = [], []
    for name in sorted({*new, *own, MANIFEST}):
        target = folder / name
        if os.path.lexists(target):
            if name in {*own, MANIFEST} or (target.is_file() and target.read_bytes() == (draft / name).read_bytes()):
                moves.append((target, old / name))
            else:
                spare = (target.with_stem(f"{target.stem}.kept-{k}") for k in count(1))
                kept.append(next(path for path in spare if not os.path.lexists(path)))
                moves.append((target, kept[-1]))
        if (draft / name).exists():
            moves.append((draft / name, target))
    started = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            started.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(started):
            if not os.path.lexists(source):
                target.rename(source)
        raise
    return kept


@contextmanager
def all_or_nothing(folder: Path, command: str) -> Iterator[Path]:
    """An empty folder to write in. Its files move into `folder` only if the block finishes.

    They replace those that the same command wrote there last time. Any other file stays; one that is in the way, or a
    notebook that the user has edited, is renamed.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{str(folder)!r} is a file. Name a folder with --out.")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(dir=folder, prefix=".stulong-")).resolve()
    try:
        (work / ".gitignore").write_text("*\n")
        (work / "new").mkdir()
        yield work / "new"
        for path in _publish(work / "new", work / "old", folder, command):
            print(f"A file of yours was in the way, and is now {path}.")
    finally:
        shutil.rmtree(work, ignore_errors=True)
        if is_new:
            with suppress(OSError):  # it goes only if it is empty
                folder.rmdir()
