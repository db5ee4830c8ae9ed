"""Connections to a catalogue, and the few helpers that every query wants."""

import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from fibrecat.core.checksums import fingerprint
from fibrecat.core.errors import FibrecatError, UsageError
from fibrecat.db import migrate
from fibrecat.db.embedded import EmbeddedServer

Connection = psycopg.Connection[Any]
Query = str | sql.SQL | sql.Composed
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
_IS_MEMBER = (
    "SELECT NOT has_schema_privilege(oid, 'USAGE') FROM pg_namespace WHERE nspname = 'store'"
)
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
        if scalar(connection, _IS_MEMBER):  # who may not look, and cannot write
            return connection
        found, wanted = revision(connection), migrate.latest_revision()
        if found is None:
            migrate.upgrade(self.connect_as_is)
        elif found != wanted:
            connection.close()
            way_out = "Run `fibrecat db upgrade`." if found < wanted else "Update fibrecat."
            raise FibrecatError(f"The database has schema {found}, not {wanted}. {way_out}")
        return connection


def revision(connection: Connection) -> str | None:
    if scalar(connection, "SELECT to_regclass('store.alembic_version')") is None:
        return None
    found: str | None = scalar(connection, "SELECT max(version_num) FROM store.alembic_version")
    return found


def scalar(connection: Connection, query: Query, *parameters: object) -> Any:
    """The first value of the first row, or None."""
    row = connection.execute(query, parameters or None).fetchone()
    return None if row is None else row[0]


@contextmanager
def read_only(connection: Connection) -> Iterator[None]:
    """A transaction for a user's statement, which finds `vac` first and can change nothing."""
    with connection.transaction(force_rollback=True):
        # After its first query a transaction can no longer be made writable.
        connection.execute("SET TRANSACTION READ ONLY; SET LOCAL search_path = vac, public; SELECT")
        yield


def lock(connection: Connection, name: str) -> None:
    """Wait for a named lock, and hold it until the transaction ends.

    It is a key that others cannot insert meanwhile. Any member could take an advisory lock.
    """
    key = fingerprint(name)
    connection.execute("INSERT INTO store.locks VALUES (%s)", [key])
    connection.execute("DELETE FROM store.locks WHERE name = %s", [key])


def name_session(connection: Connection) -> int:
    """A number by which others can tell whether this connection lives (see `vac.is_alive`)."""
    session = secrets.randbits(63)
    connection.execute("SELECT set_config('application_name', %s, false)", [f"fibrecat {session}"])
    return session
