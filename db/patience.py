"""Riding out a restart of the server, or a deadlock with another job."""

import time
from collections.abc import Callable

import psycopg

from fibrecat.db.connection import Connection, Database, UnreachableError
from fibrecat.db.embedded import EmbeddedServerError


def patiently[Result](
    database: Database, seconds: float, action: Callable[[Connection], Result]
) -> Result:
    """Run `action` on a new connection, and again whenever that is lost or loses a deadlock.

    Gives up once the server has been out of reach for `seconds`.
    """
    lost_at, pause = time.monotonic(), 0.1
    while True:
        try:
            connection = database.connect()
        except UnreachableError, EmbeddedServerError, psycopg.OperationalError:
            if time.monotonic() - lost_at >= seconds:
                raise
            time.sleep(pause := min(2 * pause, 5))
            continue
        try:
            return action(connection)
        except psycopg.errors.DeadlockDetected:
            continue
        except psycopg.OperationalError:
            if not connection.broken:
                raise
            lost_at, pause = time.monotonic(), 0.1
        finally:
            connection.close()
