"""Downloading the real tables. This is the only module that opens a connection."""

import csv
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pymysql
from tqdm import tqdm

from stulong.errors import InputError
from stulong.saving import MANIFEST, all_or_nothing

# The repository's public, read-only account.
PUBLIC_URL = "mysql://guest:ctu-relational@relational.fel.cvut.cz:3306/Atherosclerosis"
TABLES = ("Entry", "Contr", "Letter", "Death")


def _connection(url: str, timeout: float) -> pymysql.Connection:
    """A connection that is not yet open."""
    try:
        parts = urlsplit(url)
        port, database = parts.port or 3306, unquote(parts.path.strip("/"))
        if parts.scheme.partition("+")[0] not in {"mysql", "mariadb"} or not parts.hostname or not database:
            raise ValueError
    except ValueError:
        raise InputError("The URL must look like mysql://user:password@host:3306/database.") from None
    return pymysql.Connection(
        host=parts.hostname,
        port=port,
        user=unquote(parts.username or "guest"),
        password=unquote(parts.password or ""),
        database=database,
        connect_timeout=timeout,
        read_timeout=timeout,
        write_timeout=timeout,
        defer_connect=True,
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
