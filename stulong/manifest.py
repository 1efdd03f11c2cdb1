"""The record of what a command wrote in a folder, by which its own files are told from the user's.

The manifest is JSON: for each command, each file's name and SHA-256. Version 0.1 left most checksums empty, so such a
file counts as the user's.
"""

import hashlib
import json
from pathlib import Path

MANIFEST = ".stulong-files.json"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(folder: Path) -> dict[str, dict[str, str]]:
    """What each command wrote. A manifest that is absent or broken claims nothing."""
    try:
        return {command: dict(files) for command, files in json.loads((folder / MANIFEST).read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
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
