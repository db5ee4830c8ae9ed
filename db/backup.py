"""Backups, which also move a catalogue from one server to another."""

import re
import subprocess
import tempfile
from pathlib import Path

from fibrecat.core.errors import BadInputError, FibrecatError
from fibrecat.core.files import atomically
from fibrecat.db.clients import client_environment, public_url
from fibrecat.db.connection import Database, revision, scalar
from fibrecat.db.embedded import program
from fibrecat.db.members import share_everything

# Servers before 17 reject the first. Debian's 15.20 dumps the second, which others reject.
UNPORTABLE = re.compile(
    rb"(?m)^(SET transaction_timeout = 0|ALTER TABLE ONLY .* SET \(pg_attver=\d+\));$"
)
IS_IN_USE = """SELECT EXISTS (TABLE store.inputs) OR EXISTS (TABLE store.releases)
                   OR EXISTS (TABLE store.gaia_tiles)"""


def write_backup(database: Database, path: Path) -> None:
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
            command, env=client_environment(database), capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise FibrecatError(f"The backup failed: {done.stderr.strip()}")


def restore_backup(database: Database, path: Path) -> None:
    """In one transaction, and only into a database that holds nothing that could be lost."""
    listing = subprocess.run(
        [program("pg_restore"), "--list", path.absolute()], capture_output=True, check=False
    )
    if b" store alembic_version " not in listing.stdout:
        raise BadInputError(f"{path}: is not a backup made by `fibrecat db backup`")
    with database.connect_as_is() as connection:
        is_migrated = revision(connection) is not None
        if is_migrated and scalar(connection, IS_IN_USE):
            raise FibrecatError("The database already holds a catalogue. Use an empty one.")
        first = b"DROP SCHEMA IF EXISTS vac, store CASCADE;\n" if is_migrated else b""
        _replay(database, path, first)
        share_everything(connection)
        connection.execute("ANALYZE")


def _replay(database: Database, path: Path, first: bytes) -> None:
    """Through psql, so that lines which only some servers accept can be left out."""
    dump = [program("pg_restore"), "--no-owner", "--no-privileges", "--file=-"]
    dump += [str(path.absolute())]
    tables = subprocess.run([*dump, "--section=pre-data"], capture_output=True, check=False)
    if tables.returncode:
        raise BadInputError(f"{path}: is damaged, and nothing was changed")
    first += UNPORTABLE.sub(b"", tables.stdout)
    dump += ["--section=data", "--section=post-data"]
    load = [program("psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
    load += [public_url(database)]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(dump, stdout=pipe, stderr=log) as source,
        subprocess.Popen(
            load,
            stdin=pipe,
            stdout=subprocess.DEVNULL,
            stderr=log,
            env=client_environment(database),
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
