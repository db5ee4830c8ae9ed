"""Ending readers' sessions that would hold the survey up."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context

import psycopg

from fibrecat.core.errors import FibrecatError
from fibrecat.core.progress import warn
from fibrecat.db.connection import Connection

GRACE_S = 2.0  # for which a reader may keep an upgrade waiting
# A transaction that stays open keeps the server from reusing space.
_OVERRUNS = """SELECT pid, usename FROM pg_stat_activity JOIN store.members ON name = usename
    WHERE datname = current_database() AND (xact_start < now() - interval '1 day'
        OR state = 'active' AND query_start < now() - make_interval(secs => timeout_s))"""
# Members, and anyone's notebook that has only read and has left its transaction open.
_READERS_IN_THE_WAY = """SELECT pid, usename FROM pg_stat_activity
    WHERE pid = ANY(pg_blocking_pids(%s)) AND (NOT has_schema_privilege(usesysid, 'store', 'USAGE')
        OR starts_with(state, 'idle in transaction') AND backend_xid IS NULL
           AND NOT starts_with(application_name, 'fibrecat'))"""


def end_overruns(connection: Connection) -> None:
    """Of members who have lifted their time-outs, which PostgreSQL lets anyone do."""
    for pid, user in connection.execute(_OVERRUNS).fetchall():
        if _end(connection, pid):
            warn(f"Ended a session of {user}, which had outrun its time-out.")


def _end(connection: Connection, pid: int) -> bool:
    try:
        connection.execute("SELECT pg_terminate_backend(%s)", [pid])
    except psycopg.errors.InsufficientPrivilege:
        return False
    return True


@contextmanager
def right_of_way(connect: Callable[[], Connection], connection: Connection) -> Iterator[None]:
    """End readers' sessions that keep `connection` waiting. If that is not allowed, give up."""
    finished, blockers = threading.Event(), []

    def watch(ours: int) -> None:
        while not finished.wait(GRACE_S):
            with suppress(FibrecatError, psycopg.Error), connect() as watcher:
                for pid, user in watcher.execute(_READERS_IN_THE_WAY, [ours]).fetchall():
                    if _end(watcher, pid):
                        warn(f"Ended a session of {user}, which was holding up the upgrade.")
                    else:
                        blockers.append(f"{user} (process {pid})")
                        connection.cancel()

    watcher = threading.Thread(target=copy_context().run, args=[watch, connection.info.backend_pid])
    watcher.start()
    try:
        yield
    except psycopg.errors.QueryCanceled:
        if not blockers:
            raise
        raise FibrecatError(
            f"A session of {blockers[0]} is in the way, and this role may not end it. "
            "Nothing was changed."
        ) from None
    finally:
        finished.set()
        watcher.join()
