"""Analysis versions, and which of them the catalogue shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from psycopg import sql
from psycopg.types.json import Jsonb

from fibrecat.core.checksums import fingerprint
from fibrecat.core.errors import UsageError
from fibrecat.core.spectrum import Resolution
from fibrecat.db import queue
from fibrecat.db.connection import Connection, lock, scalar
from fibrecat.db.queue import Unit
from fibrecat.db.shown import refresh_stars

LIBRARIES = ("numpy", "scipy", "numba", "astropy", "openTSNE", "psycopg")
CATALOGUE_LOCK = "catalogue"  # held while current spectra or versions change
TOLERATED_LOSS = 0.02


@dataclass(frozen=True)
class Identity:
    """Its `fingerprint` holds all that decides an analysis's numbers. The rest is provenance."""

    analysis: str
    revision: int
    settings: Mapping[str, Any]
    model_checksum: str
    physics: str
    source_checksum: str
    unit: Unit
    resolution: Resolution | None
    results: str | None

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.analysis, self.revision, self.settings, self.model_checksum)


def find(connection: Connection, identity: Identity) -> int | None:
    query = "SELECT version FROM store.versions WHERE fingerprint = %s"
    found: int | None = scalar(connection, query, identity.fingerprint)
    return found


def current(connection: Connection, analysis: str) -> int | None:
    query = "SELECT version FROM store.versions WHERE analysis = %s AND is_current"
    found: int | None = scalar(connection, query, analysis)
    return found


def register(connection: Connection, identity: Identity) -> int:
    """The version with this identity. A new one has everything pending."""
    if (version := find(connection, identity)) is not None:
        return version
    with connection.transaction():
        lock(connection, CATALOGUE_LOCK)
        if (version := find(connection, identity)) is not None:
            return version
        row = vars(identity) | {
            "fingerprint": identity.fingerprint,
            "revision": str(identity.revision),
            "settings": Jsonb(identity.settings),
            "unit": identity.unit.value,
            "resolution": identity.resolution and identity.resolution.value,
            "code_version": metadata.version("fibrecat"),
            "libraries": Jsonb({name: metadata.version(name) for name in LIBRARIES}),
            "is_current": current(connection, identity.analysis) is None,
        }
        query = sql.SQL("INSERT INTO store.versions ({}) VALUES ({}) RETURNING version").format(
            sql.SQL(", ").join(map(sql.Identifier, row)),
            sql.SQL(", ").join(sql.Placeholder() * len(row)),
        )
        created: int = scalar(connection, query, *row.values())
        queue.fill(connection, created)
    return created


def promote(connection: Connection, version: int) -> str | None:
    """Make a version current if it has earned that. If not, say why."""
    with connection.transaction():
        lock(connection, CATALOGUE_LOCK)
        if (objection := _objection(connection, version)) is None:
            _switch(connection, version)
    return objection


def _objection(connection: Connection, version: int) -> str | None:
    # Under schema 0001 a revision was the source's checksum, which has no order.
    ((shown, is_retired, is_overruled, is_older_code),) = connection.execute(
        """SELECT shown.version, ours.is_retired, shown.adopted_at > ours.created_at,
                  CASE WHEN shown.revision <> shown.source_checksum
                       THEN ours.revision::integer < shown.revision::integer END
           FROM store.versions AS ours JOIN store.versions AS shown USING (analysis)
           WHERE ours.version = %s AND shown.is_current""",
        [version],
    )
    if shown == version:
        return None
    if is_retired:
        return "it is retired"
    if version < shown or is_older_code:
        return f"version {shown} is newer"
    if is_overruled:
        return f"version {shown} was adopted after it was made"
    if left := queue.pending(connection, version):
        return f"{left} are pending"
    lost, total = _losses(connection, version, shown)
    if is_too_many(lost, total):
        return f"it fails on {lost} of the {total} on which version {shown} succeeded"
    return None


def is_too_many(failures: int, total: int) -> bool:
    """One bad spectrum holds nothing up, unless it is all that there is."""
    return failures > max(1, TOLERATED_LOSS * total) or 0 < failures == total


def _losses(connection: Connection, version: int, shown: int) -> tuple[int, int]:
    """Of the units for which `shown` has a result: how many `version` failed on, and all."""
    query = "SELECT unit, results FROM store.versions WHERE version = %s"
    ((unit, results),) = connection.execute(query, [shown])
    if results is None:
        return 0, 0
    count = sql.SQL(
        """WITH succeeded AS MATERIALIZED (
               SELECT {key} FROM {table} WHERE version = %s INTERSECT SELECT {key} FROM vac.spectra)
           SELECT (SELECT count(*) FROM (TABLE succeeded INTERSECT
                       SELECT unit_id FROM store.failures WHERE version = %s) AS lost),
                  (SELECT count(*) FROM succeeded)"""
    ).format(table=sql.Identifier("store", results), key=sql.Identifier(Unit(unit).key))
    ((lost, total),) = connection.execute(count, [shown, version])
    return lost, total


def adopt(connection: Connection, version: int) -> None:
    """Make any version current, until one that is made later has been finished."""
    with connection.transaction():
        lock(connection, CATALOGUE_LOCK)
        if scalar(connection, "SELECT is_retired FROM store.versions WHERE version = %s", version):
            queue.fill(connection, version)
        _switch(connection, version)
        connection.execute(
            "UPDATE store.versions SET adopted_at = now(), is_retired = false WHERE version = %s",
            [version],
        )


def retire(connection: Connection, version: int) -> None:
    """Stop queueing for a version. Its rows stay."""
    with connection.transaction():
        lock(connection, CATALOGUE_LOCK)
        if current(connection, _analysis_of(connection, version)) == version:
            raise UsageError(f"Version {version} is current. Adopt another one first.")
        query = "UPDATE store.versions SET is_retired = true WHERE version = %s"
        connection.execute(query, [version])
        for table in ("queue", "failures"):
            connection.execute(f"DELETE FROM store.{table} WHERE version = %s", [version])


def _analysis_of(connection: Connection, version: int) -> str:
    analysis = scalar(connection, "SELECT analysis FROM store.versions WHERE version = %s", version)
    if analysis is None:
        raise UsageError(f"There is no version {version}. See `fibrecat versions list`.")
    return str(analysis)


def _switch(connection: Connection, version: int) -> None:
    reset = "UPDATE store.versions SET is_current = false, adopted_at = NULL WHERE analysis = %s"
    analysis = _analysis_of(connection, version)
    is_change = current(connection, analysis) != version
    connection.execute(reset, [analysis])
    query = """UPDATE store.versions SET is_current = true WHERE version = %s
               RETURNING unit = %s AND results IS NOT NULL"""
    stars_rest_on_it = scalar(connection, query, version, Unit.SPECTRUM.value)
    if is_change and stars_rest_on_it:
        queue.touch_stars_of(connection, None)
    elif is_change:
        refresh_stars(connection)
