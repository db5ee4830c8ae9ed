"""Unfinished work: one row for each spectrum that a version has yet to analyse."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from core.spectrum import Resolution
from db.connection import Connection, lock, scalar

ALONE_AFTER = 2  # attempts in a batch, after which a spectrum is tried by itself
MAX_DEATHS = 3  # of workers that held nothing else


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
        """The next batch, committed before any work is done on it. Suspects come one by one.

        One that a worker died on goes to the back, so that deaths from outside spread thinly.
        """
        self._adopt_orphans()
        rows = self.connection.execute(
            """WITH free AS (
                   SELECT spectrum_id, deaths, attempts >= %(alone)s AS suspect FROM store.queue
                   WHERE version = %(version)s AND worker IS NULL
                   ORDER BY spectrum_id LIMIT %(size)s FOR UPDATE SKIP LOCKED),
               next AS (SELECT * FROM free ORDER BY deaths, NOT suspect, spectrum_id LIMIT 1)
               UPDATE store.queue SET worker = %(key)s, attempts = attempts + 1
               WHERE version = %(version)s AND spectrum_id = ANY(ARRAY(
                   SELECT free.spectrum_id FROM free, next
                   WHERE free.spectrum_id = next.spectrum_id OR NOT (free.suspect OR next.suspect)))
               RETURNING spectrum_id""",
            {"version": self.version, "key": self.key, "size": size, "alone": ALONE_AFTER},
        )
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

    def _adopt_orphans(self) -> None:
        with self.connection.transaction():
            dead = self.connection.execute(
                """WITH workers AS MATERIALIZED (
                       SELECT DISTINCT worker FROM store.queue WHERE worker IS NOT NULL)
                   SELECT worker FROM workers
                   WHERE worker <> %s AND pg_try_advisory_xact_lock(worker)""",
                [self.key],
            ).fetchall()
            for (worker,) in dead:
                self.connection.execute(
                    """WITH killers AS (
                           DELETE FROM store.queue
                           WHERE worker = %s AND attempts > %s AND deaths + 1 >= %s
                           RETURNING version, spectrum_id)
                       INSERT INTO store.failures (version, spectrum_id, reason)
                       SELECT *, %s FROM killers""",
                    [
                        worker,
                        ALONE_AFTER,
                        MAX_DEATHS,
                        f"hung or killed its worker {MAX_DEATHS} times",
                    ],
                )
                self.connection.execute(
                    """UPDATE store.queue
                       SET worker = NULL, deaths = deaths + (attempts > %s)::integer
                       WHERE worker = %s""",
                    [ALONE_AFTER, worker],
                )
