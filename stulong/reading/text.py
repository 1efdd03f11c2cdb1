"""The text in a file, compressed or not."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from bs4 import UnicodeDammit

from stulong.errors import InputError, listed, option
from stulong.limits import free_memory

BYTES_PER_BYTE = 8  # peak memory while reading, for each byte of text


def _open_zip(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"The archive holds {len(names)} files ({listed(names)}). Unpack the one you want.")
        return archive.open(names[0])


OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def _bytes(path: Path) -> bytes:
    most, data = free_memory() // BYTES_PER_BYTE, io.BytesIO()
    with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        while data.write(file.read(2**24)):
            if data.tell() > most:
                raise InputError(f"Only {most / 1e6:,.0f} MB of text fits in free memory. Use Parquet, or fewer rows.")
    return data.getvalue()


def text_and_encoding(path: Path, encoding: str | None) -> tuple[str, str]:
    """A file's text: as `encoding` or its byte-order mark says, else UTF-8, else Windows-1252."""
    if encoding:
        try:
            return _bytes(path).decode(encoding).removeprefix("\ufeff"), codecs.lookup(encoding).name
        except (LookupError, UnicodeError):
            raise InputError(f"It cannot be read as {encoding!r}. Name another with {option('encoding')}.") from None
    logger, silence = logging.getLogger("bs4.dammit"), logging.Filter("nothing")  # it logs what we raise below
    logger.addFilter(silence)
    try:
        decoded = UnicodeDammit(_bytes(path), user_encodings=["utf-8", "windows-1252"])
    finally:
        logger.removeFilter(silence)
    text = decoded.unicode_markup or ""
    if "\0" in text[:10_000] or (text and decoded.contains_replacement_characters):
        raise InputError(
            "The file is not plain text. Give it its format's ending, such as .xlsx, "
            f"or name its encoding with {option('encoding')}."
        )
    return text, decoded.original_encoding or "utf-8"


def read_text(path: Path, encoding: str | None) -> str:
    """The text alone."""
    return text_and_encoding(path, encoding)[0]
