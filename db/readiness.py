"""Whether the analyses are done with the spectra and stars of a release."""

from psycopg import sql

from fibrecat.core.errors import FibrecatError
from fibrecat.db import versions
from fibrecat.db.connection import Connection
from fibrecat.db.status import Known


def count_unfinished(connection: Connection, name: str, analysis: Known) -> tuple[int, int]:
    """How many of the release's own units are pending, and how many failed if that is too many."""
    version = versions.current(connection, analysis.name)
    query = sql.SQL(
        """WITH units AS MATERIALIZED (
               SELECT DISTINCT {key} AS unit_id FROM {spectra}
               WHERE {key} IS NOT NULL AND resolution = coalesce(%(resolution)s, resolution)
           ), pending AS (
               TABLE units INTERSECT SELECT unit_id FROM store.queue WHERE version = %(version)s
           ), failed AS (
               TABLE units INTERSECT SELECT unit_id FROM store.failures WHERE version = %(version)s)
           SELECT (SELECT count(*) FROM units), (SELECT count(*) FROM pending),
                  (SELECT count(*) FROM failed)"""
    ).format(key=sql.Identifier(analysis.unit.key), spectra=sql.Identifier(name, "spectra"))
    values = {"resolution": analysis.resolution and analysis.resolution.value, "version": version}
    ((total, pending, failed),) = connection.execute(query, values)
    if version is None or analysis.is_outdated(connection, version):
        return total, 0
    return pending, failed if versions.is_too_many(failed, total) else 0


def refuse_unfinished(unfinished: dict[str, tuple[int, int]]) -> None:
    pending, failed = (
        ", ".join(f"{counts[i]} for {name}" for name, counts in unfinished.items() if counts[i])
        for i in (0, 1)
    )
    if pending:
        raise FibrecatError(
            f"Work is pending: {pending}. Run `fibrecat work`, or use --allow-pending."
        )
    if failed:
        raise FibrecatError(
            f"Too many spectra have failed: {failed}. Mend and `retry` them, or `withdraw` them, "
            "or adopt another version, or use --allow-pending."
        )
