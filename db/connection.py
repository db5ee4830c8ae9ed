"""Connections to a catalogue, and the few helpers that every query wants."""

import hashlib
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from fibrecat.core.errors import FibrecatError, UsageError
from fibrecat.db.embedded import EmbeddedServer

Connection = psycopg.Connection[Any]
Query = str | sql.SQL | sql.Composed
MIGRATIONS = Path(__file__).parent / "migrations"
RECOVERY_S = 20  # how long to wait for a server that says it will soon be ready
_RECOVERING = re.compile(r"the database system is (starting|in recovery|not yet)")
_OPTIONS: dict[str, Any] = {
    "application_name": "fibrecat",
    "client_encoding": "utf8",
    "connect_timeout": 15,
    # A host that vanishes must release its claims, so both ends probe an idle connection.
    "keepalives_idle": 60,
    "keepalives_interval": 10,
    "keepalives_count": 6,
}
_SESSION = """SET jit = off; SET timezone = 'UTC'; SET extra_float_digits = 1;
    SET tcp_keepalives_idle = 60; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 6"""


class UnreachableError(FibrecatError):
    """The server does not answer."""


@dataclass(frozen=True)
class Database:
    """Where the catalogue is: at `url`, or else in the embedded server under `home`."""

    url: str | None = field(repr=False)
    home: Path

    def address(self) -> str:
        """A URL that libpq accepts. This starts the embedded server if it is needed."""
        if self.url is None:
            return EmbeddedServer(self.home).start()
        url = re.sub(r"^postgresql\+\w+:", "postgresql:", self.url)
        try:
            conninfo_to_dict(url)
        except psycopg.ProgrammingError:
            # libpq's own message quotes the URL, password and all.
            raise UsageError("The database URL is not postgresql://USER@HOST:PORT/NAME.") from None
        return url

    def connect_as_is(self) -> Connection:
        """Without looking at the schema. Every statement commits unless in `transaction()`."""
        deadline = time.monotonic() + RECOVERY_S
        while True:
            try:
                connection = psycopg.connect(self.address(), autocommit=True, **_OPTIONS)
            except psycopg.OperationalError as error:
                reason = " ".join(str(error).split("\n")[0].split())
                if not _RECOVERING.search(reason) or time.monotonic() > deadline:
                    raise UnreachableError(f"Cannot reach the database: {reason}") from None
                time.sleep(0.2)
            else:
                connection.execute(_SESSION)
                return connection

    def connect(self) -> Connection:
        """An empty database is migrated; one with another schema is refused."""
        connection = self.connect_as_is()
        found, wanted = revision(connection), latest_revision()
        if found is None:
            from fibrecat.db.migrate import upgrade

            upgrade(self)
        elif found != wanted:
            connection.close()
            way_out = "Run `fibrecat db upgrade`." if found < wanted else "Update fibrecat."
            raise FibrecatError(f"The database has schema {found}, not {wanted}. {way_out}")
        return connection


def latest_revision() -> str:
    """From the file names, because importing Alembic would slow every command."""
    return max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def revision(connection: Connection) -> str | None:
    if scalar(connection, "SELECT to_regclass('store.alembic_version')") is None:
        return None
    found: str | None = scalar(connection, "SELECT max(version_num) FROM store.alembic_version")
    return found


def scalar(connection: Connection, query: Query, *parameters: object) -> Any:
    """The first value of the first row, or None."""
    row = connection.execute(query, parameters or None).fetchone()
    return None if row is None else row[0]


def lock_key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)


def lock(connection: Connection, name: str, *, shared: bool = False) -> None:
    """Wait for a named advisory lock, and hold it until the transaction ends."""
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    connection.execute(f"SELECT {function}(%s::bigint)", [lock_key(name)])
