"""Unfinished work: one row for each spectrum or star that a version has yet to analyse."""

from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum

from psycopg import sql

from fibrecat.db.connection import Connection, name_session, scalar
from fibrecat.db.shown import refresh_stars
from fibrecat.db.statements import statement

ALONE_AFTER = 2  # attempts in a batch, after which a unit is tried by itself
MAX_DEATHS = 3  # of workers that held nothing else
DEADLY = f"hung or killed its worker {MAX_DEATHS} times"
_LIVE_VERSIONS = "FROM store.versions WHERE unit = %s AND NOT is_retired ORDER BY version"


class Unit(StrEnum):
    """A spectrum is analysed once. A star is analysed again whenever what it rests on changes."""

    SPECTRUM = "spectrum"
    STAR = "star"

    @property
    def key(self) -> str:
        """The column of a table of results that holds the unit's id."""
        return "spectrum_id" if self is Unit.SPECTRUM else "source_id"


def fill(connection: Connection, version: int) -> None:
    """Queue all that a new or revived version lacks."""
    query = "SELECT unit, resolution, results FROM store.versions WHERE version = %s"
    ((unit, resolution, results),) = connection.execute(query, [version])
    if unit == Unit.SPECTRUM:
        _add(connection, version, resolution, results, None)
        return
    connection.execute(
        """INSERT INTO store.queue (version, unit_id)
           SELECT DISTINCT %s::integer, source_id FROM vac.spectra WHERE source_id IS NOT NULL
           ON CONFLICT DO NOTHING""",
        [version],
    )


def add(connection: Connection, spectrum_ids: Sequence[int]) -> None:
    """Queue spectra that have become current, for every version that has no result for them."""
    query = f"SELECT version, resolution, results {_LIVE_VERSIONS}"
    for version, resolution, results in connection.execute(query, [Unit.SPECTRUM.value]).fetchall():
        _add(connection, version, resolution, results, list(spectrum_ids))


def _add(
    connection: Connection,
    version: int,
    resolution: str,
    results: str | None,
    ids: list[int] | None,
) -> None:
    """Without `ids`, every current spectrum."""
    query = sql.SQL(
        """INSERT INTO store.queue (version, unit_id)
           SELECT %(version)s, spectrum_id FROM (
               SELECT spectrum_id FROM vac.spectra WHERE resolution = %(resolution)s AND {wanted}
               EXCEPT SELECT unit_id FROM store.failures WHERE version = %(version)s {done}) AS todo
           ORDER BY spectrum_id ON CONFLICT DO NOTHING"""
    )
    wanted = sql.SQL("true" if ids is None else "spectrum_id = ANY(%(ids)b::bigint[])")
    done = sql.SQL("EXCEPT SELECT spectrum_id FROM {} WHERE version = %(version)s AND {}")
    finished = done.format(sql.Identifier("store", results), wanted) if results else sql.SQL("")
    values = {"version": version, "resolution": resolution, "ids": ids}
    connection.execute(query.format(wanted=wanted, done=finished), values, prepare=False)


def remove(connection: Connection, spectrum_ids: Sequence[int]) -> None:
    for table in ("queue", "failures"):
        connection.execute(
            f"""DELETE FROM store.{table} WHERE unit_id = ANY(%b::bigint[])
                AND version = ANY(ARRAY(SELECT version {_LIVE_VERSIONS}))""",
            [list(spectrum_ids), Unit.SPECTRUM.value],
        )


def touch_stars(connection: Connection, source_ids: Collection[int]) -> None:
    """Queue stars again. A worker that holds one loses its claim, and so stores nothing stale."""
    query = f"SELECT version {_LIVE_VERSIONS}"
    for (version,) in connection.execute(query, [Unit.STAR.value]).fetchall():
        connection.execute(statement("touch_stars"), {"version": version, "ids": [*source_ids]})
    refresh_stars(connection, source_ids)


def touch_stars_of(connection: Connection, spectrum_ids: Sequence[int] | None) -> None:
    """Without `spectrum_ids`, every star."""
    rows = connection.execute(
        """SELECT DISTINCT source_id FROM store.chosen
           WHERE (%s OR spectrum_id = ANY(%b::bigint[])) AND source_id IS NOT NULL""",
        [spectrum_ids is None, list(spectrum_ids or ())],
        prepare=False,
    )
    touch_stars(connection, [row[0] for row in rows])


def pending(connection: Connection, version: int) -> int:
    return int(scalar(connection, "SELECT count(*) FROM store.queue WHERE version = %s", version))


def retry(connection: Connection) -> int:
    """Put every failure back in the queue, and say how many there were."""
    return connection.execute(
        """WITH failed AS (DELETE FROM store.failures RETURNING version, unit_id)
           INSERT INTO store.queue (version, unit_id) SELECT * FROM failed"""
    ).rowcount


def record_failures(connection: Connection, version: int, reasons: Mapping[int, str]) -> None:
    connection.cursor().executemany(
        "INSERT INTO store.failures (version, unit_id, reason) VALUES (%s, %s, %s)",
        [(version, unit_id, reason) for unit_id, reason in reasons.items()],
    )


class Claimant:
    """One worker's session. Its claims last as long as its connection."""

    def __init__(self, connection: Connection, version: int) -> None:
        self.connection, self.version, self.key = connection, version, name_session(connection)

    def claim(self, size: int) -> list[int]:
        """The next batch, committed before any work is done on it."""
        self._release_orphans()
        values = {"version": self.version, "worker": self.key, "size": size}
        rows = self.connection.execute(statement("claim"), values | {"alone_after": ALONE_AFTER})
        return sorted(row[0] for row in rows)

    def finish(self, unit_ids: Sequence[int]) -> set[int]:
        """Take units off the queue, in the transaction that stores their results.

        Returns those that were still ours, and so may be stored.
        """
        rows = self.connection.execute(
            """DELETE FROM store.queue WHERE worker = %s AND unit_id = ANY(%s::bigint[])
               RETURNING unit_id""",
            [self.key, list(unit_ids)],
        )
        return {row[0] for row in rows}

    def forgive(self, earlier: Claimant) -> None:
        """Free what we held before losing the connection, which was no unit's fault."""
        self.connection.execute(
            "UPDATE store.queue SET worker = NULL, attempts = attempts - 1 WHERE worker = %s",
            [earlier.key],
        )

    def _release_orphans(self) -> None:
        rules = {"alone_after": ALONE_AFTER, "max_deaths": MAX_DEATHS, "reason": DEADLY}
        dead = self.connection.execute(
            """WITH workers AS MATERIALIZED (
                   SELECT DISTINCT worker FROM store.queue WHERE worker IS NOT NULL)
               SELECT worker FROM workers WHERE NOT vac.is_alive(worker)"""
        )
        for (worker,) in dead.fetchall():
            self.connection.execute(statement("release_orphans"), rules | {"worker": worker})
