"""Unfinished work: one row for each spectrum that a version has yet to analyse."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fibrecat.core.spectrum import Resolution
from fibrecat.db.connection import Connection, lock, scalar
from fibrecat.db.statements import statement

ALONE_AFTER = 2  # attempts in a batch, after which a spectrum is tried by itself
MAX_DEATHS = 3  # of workers that held nothing else
DEADLY = f"hung or killed its worker {MAX_DEATHS} times"


def add(connection: Connection, spectrum_ids: Sequence[int], resolution: Resolution) -> None:
    """Queue new spectra for every version."""
    lock(connection, "versions", shared=True)  # a version being created would miss them
    connection.execute(
        """INSERT INTO store.queue (version, spectrum_id)
           SELECT version, unnest(%s::bigint[]) FROM store.versions WHERE resolution = %s""",
        [list(spectrum_ids), resolution.value],
    )


def remove(connection: Connection, spectrum_ids: Sequence[int]) -> None:
    lock(connection, "versions", shared=True)
    for table in ("queue", "failures"):
        connection.execute(
            f"""DELETE FROM store.{table} WHERE spectrum_id = ANY(%s::bigint[])
                AND version = ANY(ARRAY(SELECT version FROM store.versions))""",
            [list(spectrum_ids)],
        )


def pending(connection: Connection, version: int) -> int:
    return int(scalar(connection, "SELECT count(*) FROM store.queue WHERE version = %s", version))


def retry(connection: Connection) -> int:
    """Put every failure back in the queue, and say how many there were."""
    return connection.execute(
        """WITH failed AS (DELETE FROM store.failures RETURNING version, spectrum_id)
           INSERT INTO store.queue (version, spectrum_id) SELECT * FROM failed"""
    ).rowcount


def record_failures(connection: Connection, version: int, reasons: Mapping[int, str]) -> None:
    connection.cursor().executemany(
        "INSERT INTO store.failures (version, spectrum_id, reason) VALUES (%s, %s, %s)",
        [(version, spectrum_id, reason) for spectrum_id, reason in reasons.items()],
    )


@dataclass(frozen=True)
class Claimant:
    """One worker's session. It holds an advisory lock on `key` for as long as it lives."""

    connection: Connection
    version: int
    key: int = field(default_factory=lambda: secrets.randbits(63))

    def __post_init__(self) -> None:
        self.connection.execute("SELECT pg_advisory_lock(%s::bigint)", [self.key])

    def claim(self, size: int) -> list[int]:
        """The next batch, committed before any work is done on it."""
        self._release_orphans()
        values = {"version": self.version, "worker": self.key, "size": size}
        rows = self.connection.execute(statement("claim"), values | {"alone_after": ALONE_AFTER})
        return sorted(row[0] for row in rows)

    def finish(self, spectrum_ids: Sequence[int]) -> set[int]:
        """Take spectra off the queue, in the transaction that stores their results.

        Returns those that were still ours, and so may be stored.
        """
        rows = self.connection.execute(
            """DELETE FROM store.queue WHERE worker = %s AND spectrum_id = ANY(%s::bigint[])
               RETURNING spectrum_id""",
            [self.key, list(spectrum_ids)],
        )
        return {row[0] for row in rows}

    def forgive(self, earlier: "Claimant") -> None:
        """Free what we held before losing the connection, which was no spectrum's fault."""
        self.connection.execute(
            "UPDATE store.queue SET worker = NULL, attempts = attempts - 1 WHERE worker = %s",
            [earlier.key],
        )

    def _release_orphans(self) -> None:
        rules = {"alone_after": ALONE_AFTER, "max_deaths": MAX_DEATHS, "reason": DEADLY}
        with self.connection.transaction():
            dead = self.connection.execute(
                """WITH workers AS MATERIALIZED (
                       SELECT DISTINCT worker FROM store.queue WHERE worker IS NOT NULL)
                   SELECT worker FROM workers
                   WHERE worker <> %s AND pg_try_advisory_xact_lock(worker)""",
                [self.key],
            ).fetchall()
            for (worker,) in dead:
                self.connection.execute(statement("release_orphans"), rules | {"worker": worker})
