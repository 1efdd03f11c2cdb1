"""`stulong fetch` against a MariaDB that these tests start on loopback."""

import getpass
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from select import select
from urllib.parse import quote

import pandas as pd
import pymysql
import pytest

from stulong import load_entry, load_follow_up
from stulong.cli import main
from stulong.study.entry import STAND_IN, entry_file

VARCHAR = """DOBAKOUR BYVKURAK PIVO7 PIVO12 IML HTD HTL ICTL HYPLD HYPLL IMTRV HTTRV ICTTRV HYPLTRV SYST2 DIAST2
DENUMR MESUMR MESDOT"""


def fixtures():
    entry = pd.read_csv(STAND_IN, dtype="Int64")
    men = pd.DataFrame({"ICO": entry["ICO"][:50]})
    later = {
        "Contr": men.assign(ROKVYS=82, MESVYS=1, HMOT=80, SYST=130, POCCIG=0, CHLSTMG=None),
        "Letter": men.assign(MESDOT=None),
        "Death": men.assign(DENUMR=None, MESUMR=None, ROKUMR=84, PRICUMR=5),
    }
    return {"Entry": entry} | later


def fill(cursor):
    cursor.execute("CREATE DATABASE Atherosclerosis")
    cursor.execute("CREATE USER guest@'127.0.0.1' IDENTIFIED BY 'p@ss'")
    cursor.execute("GRANT SELECT ON Atherosclerosis.* TO guest@'127.0.0.1'")
    for user, needs in {
        "'Jiří'": "IDENTIFIED BY 'пароль密é'",
        "secure": "REQUIRE SSL",
        "known": "REQUIRE X509",
    }.items():
        cursor.execute(f"CREATE USER {user}@'127.0.0.1' {needs}")
        cursor.execute(f"GRANT SELECT ON Atherosclerosis.* TO {user}@'127.0.0.1'")
    for name, table in fixtures().items():
        texts = [column in VARCHAR.split() for column in table]
        columns = (f"{column} {'varchar(255)' if text else 'int'}" for column, text in zip(table, texts, strict=True))
        cursor.execute(f"CREATE TABLE Atherosclerosis.{name} ({', '.join(columns)})")
        rows = [
            [("" if text else None) if pd.isna(cell) else int(cell) for cell, text in zip(row, texts, strict=True)]
            for row in table.to_numpy()
        ]
        cursor.executemany(f"INSERT INTO Atherosclerosis.{name} VALUES ({', '.join(['%s'] * len(texts))})", rows)


@contextmanager
def mariadb(program, folder, *settings):
    options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}", "--skip-name-resolve"]
    install = [program("mariadb-install-db"), *options, "--auth-root-authentication-method=normal", "--skip-test-db"]
    subprocess.run(install, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        number = spare.getsockname()[1]
    listening = ["--bind-address=127.0.0.1", f"--port={number}", "--socket=socket", *settings]
    with subprocess.Popen([program("mariadbd"), *options, *listening], stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 60
            while not (folder / "data" / "socket").exists():
                assert server.poll() is None, "MariaDB stopped"
                assert time.monotonic() < deadline, "MariaDB did not start"
                time.sleep(0.1)
            with pymysql.connect(host="127.0.0.1", port=number, user="root", autocommit=True) as connection:
                fill(connection.cursor())
            yield number
        finally:
            server.kill()


@pytest.fixture(scope="module")
def port(program, tmp_path_factory):
    with mariadb(program, tmp_path_factory.mktemp("db"), "--skip-ssl") as number:
        yield number


@pytest.fixture(scope="module")
def keys(program, tmp_path_factory):
    """Two self-signed certificates. They name no address, so no check of a server's identity can pass."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ("ours", "other"):
        request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem"
        subprocess.run([program("openssl"), *request.split()], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def tls_port(program, keys, tmp_path_factory):
    files = [f"--ssl-ca={keys}/ours.pem", f"--ssl-cert={keys}/ours.pem", f"--ssl-key={keys}/ours.key"]
    with mariadb(program, tmp_path_factory.mktemp("db"), *files) as number:
        yield number


def fetch(port, *options, password="p%40ss"):
    return main(["fetch", "--url", f"mysql://guest:{password}@127.0.0.1:{port}/Atherosclerosis", *map(str, options)])


def test_fetched_tables_are_used_unasked_and_ignored_by_git(port, tmp_path, monkeypatch, capsys, program):
    expected = load_entry()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STULONG_DATA")
    assert fetch(port) == fetch(port) == 0
    said = capsys.readouterr()
    assert "Entry (1,417 rows), Contr (50 rows), Letter (50 rows), Death (50 rows)" in said.out
    assert "Downloading" in said.err
    assert entry_file() == tmp_path / "data" / "real" / "Entry.csv"
    pd.testing.assert_frame_equal(load_entry(), expected)
    assert load_follow_up()[0]["DiedIn10Years"].value_counts()["yes"] == (fixtures()["Entry"]["KONSKUP"][:50] < 6).sum()
    subprocess.run([program("git"), "init", "-q"], check=True)
    assert subprocess.check_output([program("git"), "status", "--porcelain"]) == b""


def relay(listener, port, hang_up):
    """Pass on the first 30 kB of the server's answer. Then hang up, or fall silent."""
    with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server, suppress(OSError):
        passed = 0
        while passed < 30_000:
            for source in select([client, server], [], [])[0]:
                if not (data := source.recv(4096)):
                    return
                (server if source is client else client).sendall(data)
                passed += len(data)
        if not hang_up:
            client.recv(1)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("fault", ["refused", "silent", "cut", "stalled", "password"])
def test_a_failure_says_what_else_to_do_and_leaves_earlier_files(port, tmp_path, capsys, fault):
    assert fetch(port, "--out", tmp_path) == 0
    (tmp_path / "Entry.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if fault != "refused":
            listener.listen()
        if fault in {"cut", "stalled"}:
            threading.Thread(target=relay, args=(listener, port, fault == "cut"), daemon=True).start()
        used, password = (port, "wrong") if fault == "password" else (listener.getsockname()[1], "p%40ss")
        assert fetch(used, "--out", tmp_path, "--timeout", 0.5, password=password) == 2
    message = capsys.readouterr().err.splitlines()[-1]
    assert f"127.0.0.1:{used} failed" in message
    assert "--entry FILE" in message
    assert password not in message
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_url_of_another_kind_is_refused(capsys):
    assert main(["fetch", "--url", "Entry.csv"]) == 2
    assert "mysql://user:password@host" in capsys.readouterr().err


def fetch_as(account, port, query, folder):
    return main(["fetch", "--url", f"mysql://{account}@127.0.0.1:{port}/Atherosclerosis?{query}", "--out", str(folder)])


@pytest.mark.parametrize("spelt", [str, quote])
def test_a_name_and_password_in_any_script(port, tmp_path, spelt):
    assert fetch_as(f"{spelt('Jiří')}:{spelt('пароль密é')}", port, "", tmp_path) == 0


@pytest.mark.parametrize(
    ("account", "query", "failure"),
    [
        ("secure", "", None),
        ("secure", "ssl-mode=required", None),
        ("secure", "ssl_mode=VERIFY_CA&ssl_ca=ours.pem", None),
        ("known", "ssl-mode=REQUIRED&ssl-cert=ours.pem&ssl-key=ours.key", None),
        ("known", "ssl-mode=REQUIRED", "Access denied"),
        ("secure", "ssl-mode=DISABLED", "Access denied"),
        ("secure", "ssl-mode=VERIFY_CA", "certificate verify failed"),
        ("secure", "ssl-mode=REQUIRED&ssl-ca=other.pem", "certificate verify failed"),
        ("secure", "ssl-ca=ours.pem", "not valid for '127.0.0.1'"),
    ],
)
def test_tls_settings_are_honoured(tls_port, keys, tmp_path, monkeypatch, capsys, account, query, failure):
    monkeypatch.chdir(keys)
    assert fetch_as(account, tls_port, query, tmp_path) == (2 if failure else 0)
    assert (tmp_path / "Entry.csv").exists() == (failure is None)
    if failure:
        assert failure in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("ssl-mode=REQUIRED", "SSL is required"),
        ("useSSL=true", "no URL setting 'usessl'"),
        ("ssl-mode=require", "Did you mean 'REQUIRED'"),
        ("ssl-mode=REQUIRED&ssl_mode=DISABLED", "once, with a value"),
        ("ssl-ca=", "once, with a value"),
        ("ssl-ca=absent.pem", "'absent.pem' cannot be used"),
        ("ssl-key=a.key", "without ssl-cert"),
        ("ssl-mode=PREFERRED&ssl-ca=a.pem", "would not use"),
    ],
)
def test_tls_settings_that_cannot_be_met_are_refused(port, tmp_path, capsys, query, message):
    assert fetch_as("guest:p%40ss", port, query, tmp_path) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not list(tmp_path.iterdir())
