"""psql, pg_dump and pg_restore. Passwords reach them through the environment, never arguments."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote, urlencode

from psycopg.conninfo import conninfo_to_dict

from core.errors import BadInputError, FibrecatError
from core.files import atomically
from db.connection import Database, revision, scalar
from db.embedded import program
from db.members import share_everything

# Servers before 17 reject the first. Debian's 15.20 dumps the second, which others reject.
UNPORTABLE = re.compile(
    rb"(?m)^(SET transaction_timeout = 0|ALTER TABLE ONLY .* SET \(pg_attver=\d+\));$"
)


def public_url(database: Database) -> str:
    """The database's URL without its password."""
    parts = {key: str(value) for key, value in conninfo_to_dict(database.address()).items()}
    parts = {key: value for key, value in parts.items() if "password" not in key}
    user = f"{quote(parts.pop('user'), safe='')}@" if "user" in parts else ""
    host = ""
    if parts.get("host", "/").replace(".", "").replace("-", "").isalnum():
        host = parts.pop("host") + (f":{parts.pop('port')}" if "port" in parts else "")
    name = quote(parts.pop("dbname", ""), safe="")
    options = urlencode(parts, safe="/", quote_via=quote)
    return f"postgresql://{user}{host}/{name}{'?' * bool(options)}{options}"


def _environment(database: Database) -> dict[str, str]:
    password = conninfo_to_dict(database.address()).get("password")
    return dict(os.environ) | ({"PGPASSWORD": str(password)} if password else {})


def shell(database: Database) -> NoReturn:
    environment = _environment(database) | {"PGOPTIONS": "-c search_path=vac,public"}
    os.execve(program("psql"), ["psql", public_url(database)], environment)


def backup(database: Database, path: Path) -> None:
    if path.exists():
        raise FibrecatError(f"{path} exists. A backup never replaces a file.")
    with database.connect_as_is() as connection, atomically(path) as draft:
        if revision(connection) is None:
            raise FibrecatError("The database holds no catalogue to back up.")
        # The list of releases and the dump must come from one moment.
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        snapshot = scalar(connection, "SELECT pg_export_snapshot()")
        releases = [row[0] for row in connection.execute("SELECT name FROM store.releases")]
        command = [program("pg_dump"), "--format=custom", "--compress=0", f"--file={draft}"]
        command += [f"--schema={name}" for name in ("store", "vac", *releases)]
        command += [f"--snapshot={snapshot}", public_url(database)]
        done = subprocess.run(
            command, env=_environment(database), capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise FibrecatError(f"The backup failed: {done.stderr.strip()}")


def restore(database: Database, path: Path) -> None:
    """In one transaction, and only into a database that holds nothing that could be lost."""
    listing = subprocess.run(
        [program("pg_restore"), "--list", path.absolute()], capture_output=True, check=False
    )
    if b" store alembic_version " not in listing.stdout:
        raise BadInputError(f"{path}: is not a backup made by `fibrecat db backup`")
    with database.connect_as_is() as connection:
        used = "SELECT (SELECT count(*) FROM store.inputs) + (SELECT count(*) FROM store.releases)"
        used += " + (SELECT count(*) FROM store.gaia_tiles)"
        if (migrated := revision(connection) is not None) and scalar(connection, used):
            raise FibrecatError(
                "The database already holds a catalogue. Restore into an empty one."
            )
        _replay(database, path, b"DROP SCHEMA IF EXISTS vac, store CASCADE;\n" * migrated)
        share_everything(connection)
        connection.execute("ANALYZE")


def _replay(database: Database, path: Path, first: bytes) -> None:
    """Through psql, so that lines which only some servers accept can be left out."""
    dump = [
        program("pg_restore"),
        "--no-owner",
        "--no-privileges",
        "--file=-",
        str(path.absolute()),
    ]
    tables = subprocess.run([*dump, "--section=pre-data"], capture_output=True, check=False)
    if tables.returncode:
        raise BadInputError(f"{path}: is damaged, and nothing was changed")
    first += UNPORTABLE.sub(b"", tables.stdout)
    dump += ["--section=data", "--section=post-data"]
    load = [
        program("psql"),
        "--no-psqlrc",
        "--quiet",
        "--set=ON_ERROR_STOP=1",
        public_url(database),
    ]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(dump, stdout=pipe, stderr=log) as source,
        subprocess.Popen(
            load,
            stdin=pipe,
            stdout=subprocess.DEVNULL,
            stderr=log,
            env=_environment(database),
            bufsize=0,
        ) as target,
    ):
        assert source.stdout is not None
        assert target.stdin is not None
        try:
            opening = UNPORTABLE.sub(b"", source.stdout.read(1 << 16), count=1)
            target.stdin.write(b"BEGIN; SET client_min_messages = error;\n" + first + opening)
            while block := source.stdout.read(1 << 20):
                target.stdin.write(block)
            if source.wait() == 0:
                target.stdin.write(b"COMMIT;\n")
        except BrokenPipeError:
            source.kill()
        target.stdin.close()
        if target.wait() or source.wait():
            log.seek(0)
            cause = log.read(600).decode(errors="replace").strip()
            raise FibrecatError(f"{path}: could not be restored, and nothing was changed ({cause})")
