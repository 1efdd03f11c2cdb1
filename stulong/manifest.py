"""The record of what a command wrote in a folder, by which its own files are told from the user's.

The manifest is JSON: for each command, each file's name and SHA-256. Version 0.1 left the checksum empty for all but
notebooks.
"""

import hashlib
import json
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

MANIFEST = ".stulong-files.json"
LOCAL_MANIFEST = ".stulong-files.local.json"
MOVING_SECONDS = 2  # the longest that a run took to move its files into place


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(folder: Path) -> dict[str, dict[str, str]]:
    """What each command wrote. A manifest that is absent or broken claims nothing."""
    written: dict[str, dict[str, str]] = {}
    for manifest in (LOCAL_MANIFEST, MANIFEST):
        with suppress(OSError, ValueError, TypeError, AttributeError):
            for command, files in json.loads((folder / manifest).read_bytes()).items():
                written.setdefault(command, {}).update(files)
    return written


def _untouched_since_its_run(path: Path, manifest: Path) -> bool:
    """Whether the times prove that a file without a checksum was never edited.

    A run wrote its files, then the manifest, and then moved them into place, which set their status-change time. An
    edit sets that time again, and so does a copy, which could hide an earlier edit.
    """
    file, recorded = path.stat(), manifest.stat().st_mtime
    return file.st_mtime < recorded <= file.st_ctime < recorded + MOVING_SECONDS


def unedited(folder: Path, command: str) -> set[str]:
    """The files that a command wrote in the folder, and that are still as it left them."""
    names = set()
    for name, recorded in _read(folder).get(command, {}).items():
        path = folder / name
        if not path.is_file() or not path.resolve().is_relative_to(folder.resolve()):
            continue
        if checksum(path) == recorded or (not recorded and _untouched_since_its_run(path, folder / MANIFEST)):
            names.add(name)
    return names


def _local_patterns(folder: Path) -> list[str]:
    """A folder in git may commit only some files. If its .gitignore names the local manifest, that records the rest.

    The committed manifest then stays the same on a machine where the other files differ.
    """
    ignored = folder / ".gitignore"
    lines = ignored.read_text("utf-8", "replace").splitlines() if ignored.is_file() else []
    return lines if f"/{LOCAL_MANIFEST}" in lines else []


def manifests(folder: Path, command: str, new: dict[str, str]) -> dict[str, bytes]:
    """Each manifest's content, once a command has replaced its files by the `new` names and checksums."""
    written = {
        other: {name: recorded for name, recorded in files.items() if name not in new}
        for other, files in _read(folder).items()
    }
    patterns = _local_patterns(folder)
    parts: dict[str, dict[str, dict[str, str]]] = {MANIFEST: {}}
    for writer, files in (written | {command: new}).items():
        for name, recorded in files.items():
            is_local = any(fnmatchcase(f"/{name}", pattern) for pattern in patterns)
            part = parts.setdefault(LOCAL_MANIFEST if is_local else MANIFEST, {})
            part.setdefault(writer, {})[name] = recorded
    return {name: (json.dumps(part, indent=1, sort_keys=True) + "\n").encode() for name, part in parts.items()}
