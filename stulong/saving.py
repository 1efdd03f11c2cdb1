"""Writing files so that a failure leaves the earlier ones whole, and nothing of the user's is lost.

A manifest tells a command's own files from the user's. It is JSON: for each command, each file's name and SHA-256.
Version 0.1 left most checksums empty, so such a file counts as the user's.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from stulong.errors import InputError

MANIFEST = ".stulong-files.json"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(folder: Path) -> dict[str, dict[str, str]]:
    """What each command wrote. A manifest that is absent or broken claims nothing."""
    try:
        return {command: dict(files) for command, files in json.loads((folder / MANIFEST).read_bytes()).items()}
    except OSError, ValueError, TypeError, AttributeError:
        return {}


def unedited(folder: Path, command: str) -> set[str]:
    """The files that a command wrote in the folder, and that are still as it left them."""
    recorded = _read(folder).get(command, {})
    inside = (name for name in recorded if (folder / name).resolve().is_relative_to(folder.resolve()))
    return {name for name in inside if (folder / name).is_file() and checksum(folder / name) == recorded[name]}


def updated(folder: Path, command: str, new: dict[str, str]) -> bytes:
    """The manifest's content, once a command has replaced its files by the `new` names and checksums."""
    others = {other: {name: files[name] for name in files.keys() - new} for other, files in _read(folder).items()}
    return (json.dumps(others | {command: new}, indent=1, sort_keys=True) + "\n").encode()


def _lock(file: BinaryIO) -> None:
    """Hold a file until it is closed or the process dies. An OSError says that another holds it, or that none can."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _clear_killed_runs(folder: Path) -> None:
    """A run locks its workroom's .gitignore before it makes "new". So "new" without a lock marks a dead run."""
    for new in list(folder.glob(".stulong-????????/new")):
        with suppress(OSError):
            with (new.parent / ".gitignore").open("r+b") as file:
                _lock(file)
            shutil.rmtree(new.parent)


@contextmanager
def _workroom(folder: Path) -> Iterator[Path]:
    """A hidden folder inside `folder`, with an empty "new" to write in. It lasts as long as the block.

    `tempfile` is avoided: on Windows, a file that is moved out of one of its folders stays closed to other users.
    """
    folder.mkdir(parents=True, exist_ok=True)
    _clear_killed_runs(folder)
    room = folder.resolve() / f".stulong-{os.urandom(4).hex()}"
    room.mkdir()
    try:
        (room / ".gitignore").write_text("*\n")
        with (room / ".gitignore").open("r+b") as file:
            with suppress(OSError):  # on a disk without locks, no other run can lock and clear it either
                _lock(file)
            (room / "new").mkdir()
            yield room
    finally:
        shutil.rmtree(room, ignore_errors=True)


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step."""
    with _workroom(path.parent) as room:
        (draft := room / "new" / path.name).write_bytes(content)
        draft.replace(path)


def _move_all_or_none(moves: list[tuple[Path, Path]]) -> None:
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


def _publish(draft: Path, old: Path, folder: Path, command: str) -> list[Path]:
    """Move the draft's files into the folder. Returns the user's files that were renamed to make room."""
    new = {path.relative_to(draft).as_posix(): checksum(path) for path in draft.rglob("*") if path.is_file()}
    (draft / MANIFEST).write_bytes(updated(folder, command, new))
    own = {*unedited(folder, command), MANIFEST}
    moves, kept = [], []
    for name in sorted({*new, *own}):
        target = folder / name
        if os.path.lexists(target):
            if name in own or (target.is_file() and checksum(target) == new[name]):
                moves.append((target, old / name))
            else:
                spare = (target.with_stem(f"{target.stem}.kept-{k}") for k in count(1))
                kept.append(next(path for path in spare if not os.path.lexists(path)))
                moves.append((target, kept[-1]))
        if (draft / name).exists():
            moves.append((draft / name, target))
    _move_all_or_none(moves)
    return kept


@contextmanager
def all_or_nothing(folder: Path, command: str) -> Iterator[Path]:
    """An empty folder to write in. Its files move into `folder` only if the block finishes.

    They replace those that the same command wrote there last time. A file that the user has made or edited stays, and
    is renamed if it is in the way.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{str(folder)!r} is a file. Name a folder.")
    is_new = not folder.exists()
    try:
        with _workroom(folder) as room:
            yield room / "new"
            kept = _publish(room / "new", room / "old", folder, command)
    finally:
        if is_new:
            with suppress(OSError):  # it goes only if it is empty
                folder.rmdir()
    for path in kept:
        print(f"A file that you may have made or edited was in the way, and is now {path}.")
