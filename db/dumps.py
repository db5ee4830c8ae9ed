"""Backups in pg_dump's format, which is how schema 0001 wrote them."""

import re
import subprocess
import tempfile
from pathlib import Path

from fibrecat.core.errors import BadInputError, FibrecatError
from fibrecat.db.clients import client_environment, psql, public_url
from fibrecat.db.connection import Database
from fibrecat.db.embedded import program

# Servers before 17 reject the first. Debian's 15.20 dumps the second, which others reject.
UNPORTABLE = re.compile(
    rb"(?m)^(SET transaction_timeout = 0|ALTER TABLE ONLY .* SET \(pg_attver=\d+\));$"
)


def is_dump(path: Path) -> bool:
    listing = subprocess.run(
        [program("pg_restore"), "--list", path.absolute()], capture_output=True, check=False
    )
    return b" store alembic_version " in listing.stdout


def replay(database: Database, path: Path, first: bytes) -> None:
    """Through psql, so that lines which only some servers accept can be left out.

    `first` is SQL to run before it, in the same transaction.
    """
    dump = [program("pg_restore"), "--no-owner", "--no-privileges", "--file=-"]
    dump += [str(path.absolute())]
    tables = subprocess.run([*dump, "--section=pre-data"], capture_output=True, check=False)
    if tables.returncode:
        raise BadInputError(f"{path}: is damaged, and nothing was changed")
    first += UNPORTABLE.sub(b"", tables.stdout)
    dump += ["--section=data", "--section=post-data"]
    load = [psql(), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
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
