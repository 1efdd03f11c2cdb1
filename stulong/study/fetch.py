"""Downloading the real tables. This is the only module that opens a connection."""

import csv
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, unquote_to_bytes, urlsplit

import pymysql
from tqdm import tqdm

from stulong.errors import InputError, check_choice, listed
from stulong.saving import MANIFEST, all_or_nothing

# The repository's public, read-only account.
PUBLIC_URL = "mysql://guest:ctu-relational@relational.fel.cvut.cz:3306/Atherosclerosis"
TABLES = ("Entry", "Contr", "Letter", "Death")
TLS_FILES = ("ssl-ca", "ssl-cert", "ssl-key")
TLS_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")


def _tls(query: str) -> dict[str, Any]:
    """PyMySQL's options for a URL's settings, which are named as in MySQL's own client. None is passed over."""
    pairs = [(name.lower().replace("_", "-"), value) for name, value in parse_qsl(query, keep_blank_values=True)]
    settings = dict(pairs)
    for name in settings:
        check_choice("URL setting", name, ("ssl-mode", *TLS_FILES))
    if len(settings) < len(pairs) or not all(settings.values()):
        raise InputError("Give each setting in the URL once, with a value, as in ?ssl-mode=REQUIRED.")
    authority, certificate, key = map(settings.get, TLS_FILES)
    has_files = any((authority, certificate, key))
    mode = settings.get("ssl-mode", "VERIFY_IDENTITY" if has_files else "PREFERRED").upper().replace("-", "_")
    check_choice("ssl-mode", mode, TLS_MODES)
    if mode in {"DISABLED", "PREFERRED"}:
        if has_files:
            raise InputError(f"ssl-mode={mode} would not use the URL's certificates. Remove it, or them.")
        return {"ssl_disabled": mode == "DISABLED"}
    if key and not certificate:
        raise InputError("The URL has ssl-key without ssl-cert. Name the certificate too.")
    try:
        context = ssl.create_default_context(cafile=authority)
        if certificate:
            context.load_cert_chain(certificate, key)
    except OSError as error:
        files = listed(filter(None, (authority, certificate, key)))
        raise InputError(f"The URL's {files} cannot be used ({error.strerror}). Name files in PEM format.") from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # the certificates that MySQL makes for itself would fail it
    context.check_hostname = mode == "VERIFY_IDENTITY"
    if mode == "REQUIRED" and not authority:
        context.verify_mode = ssl.CERT_NONE
    return {"ssl": context}


def _connection(url: str, timeout: float) -> pymysql.Connection:
    """A connection that is not yet open."""
    try:
        parts = urlsplit(url)
        port, database = parts.port or 3306, unquote(parts.path.strip("/"))
        host = (parts.hostname or "").encode("idna").decode()
        password = unquote_to_bytes(parts.password or "")  # UTF-8; PyMySQL would encode text as Latin-1
        if parts.scheme.partition("+")[0] not in {"mysql", "mariadb"} or not host or not database or parts.fragment:
            raise ValueError
    except ValueError:
        raise InputError(
            "The URL must look like mysql://user:password@host:3306/database. "
            "In a password, write / as %2F, ? as %3F and # as %23."
        ) from None
    return pymysql.Connection(
        host=host,
        port=port,
        user=unquote(parts.username or "guest"),
        password=password,
        database=database,
        connect_timeout=timeout,
        read_timeout=timeout,
        write_timeout=timeout,
        defer_connect=True,
        **_tls(parts.query),
    )


def _download(connection: pymysql.Connection, table: str, path: Path) -> int:
    """The tables are small. PyMySQL's streaming cursor would print tracebacks after a broken transfer."""
    cursor = connection.cursor()
    if not cursor.execute(f"SELECT * FROM `{table}`"):
        raise pymysql.DataError(f"{table} has no rows")
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([[column[0] for column in cursor.description], *cursor])
    return cursor.rowcount


def fetch(url: str, folder: Path, timeout: float = 30) -> dict[str, int]:
    """Save the four tables as CSV, all or none, where git ignores them. Returns the number of rows in each."""
    connection = _connection(url, timeout)
    try:
        with all_or_nothing(folder, "fetch") as draft, tqdm(TABLES, "Downloading", unit="table", leave=False) as tables:
            connection.connect()
            rows = {table: _download(connection, table, draft / f"{table}.csv") for table in tables}
            _ignore_in_git(folder)
    except pymysql.Error as error:
        cause = error.args[-1] if error.args else "no reply"
        raise InputError(
            f"The download from {connection.host}:{connection.port} failed ({cause}), and no file was changed. "
            "Try again, perhaps on a network that allows that port; or put your own copy of the table at "
            f"{folder / 'Entry.csv'}; or name it with stulong report --entry FILE."
        ) from None
    finally:
        if connection.open:
            connection.close()
    return rows


def _ignore_in_git(folder: Path) -> None:
    """Add the tables to the folder's .gitignore, keeping what it already says."""
    file = folder / ".gitignore"
    present = file.read_bytes().splitlines() if file.exists() else []
    names = [*(f"/{table}*.csv" for table in TABLES), f"/{MANIFEST}", *([] if present else ["/.gitignore"])]
    if new := [name for name in names if name.encode() not in present]:
        with file.open("a", encoding="utf-8") as out:
            out.write("\n".join(["", *new, ""]))
