"""The record of commands that may write: when and where each ran, what it said, how it ended."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg

from fibrecat.core.errors import FibrecatError, IncompleteError, describe
from fibrecat.core.progress import TRANSCRIPT
from fibrecat.db.connection import Connection, Database, name_session, scalar

MOST_LINES = 60


def operator(connection: Connection) -> str:
    """The account on this machine and, if it has another name, the database's."""
    account = role = connection.info.user
    with suppress(KeyError, OSError):  # a container's user may have no name
        account = getpass.getuser()
    return account if account == role else f"{account} as {role}"


@contextmanager
def recorded(database: Database, command: str) -> Iterator[Connection]:
    """Yields a connection. A run that has no end and whose connection is gone was killed."""
    with database.connect() as connection:
        run_id = scalar(
            connection,
            """INSERT INTO store.runs (command, host, run_by, session, changes)
               VALUES (%s, %s, %s, %s, '') RETURNING run_id""",
            *(command, os.uname().nodename, operator(connection), name_session(connection)),
        )
        lines: list[str] = []
        token, outcome = TRANSCRIPT.set(lines), "stopped"
        try:
            yield connection
            outcome = "done"
        except IncompleteError:
            outcome = "incomplete"
            raise
        except Exception as error:
            outcome = "failed"
            lines.append(describe(error))
            raise
        finally:
            TRANSCRIPT.reset(token)
            _end(database, run_id, outcome, lines)


def _end(database: Database, run_id: int, outcome: str, lines: list[str]) -> None:
    """On a new connection, for the first may be lost or in the middle of a statement."""
    half = MOST_LINES // 2
    kept = lines if len(lines) <= MOST_LINES else [*lines[:half], "...", *lines[-half:]]
    text = "\n".join(kept).replace("\0", "").encode(errors="replace").decode()
    with suppress(FibrecatError, psycopg.OperationalError), database.connect() as connection:
        connection.execute(
            "UPDATE store.runs SET ended_at = now(), outcome = %s, changes = %s WHERE run_id = %s",
            [outcome, text, run_id],
        )
