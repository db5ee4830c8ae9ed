"""Storing the parallax solutions, which follow the Gaia rows whenever those come or change."""

from dataclasses import fields

from fibrecat.analysis.uves.parallax import Evidence, Solution, solve
from fibrecat.db.bulk import copy_in
from fibrecat.db.connection import Connection


def update(connection: Connection, table: str, version: int) -> None:
    """For stars whose parallax is good to 10% and shows no sign of a companion."""
    evidence = ", ".join(field.name for field in fields(Evidence))
    rows = connection.execute(
        f"""WITH usable AS MATERIALIZED (
                SELECT spectrum_id, md5(({evidence})::text) AS evidence, {evidence}
                FROM {table} JOIN store.chosen USING (spectrum_id)
                JOIN store.gaia_sources USING (source_id)
                JOIN store.gaia_releases USING (gaia_release)
                WHERE version = %(version)s AND is_active AND ({evidence}) IS NOT NULL
                  AND parallax > 10 * parallax_err AND coalesce(ruwe, 1) < 1.4
            ), wanted AS (
                SELECT spectrum_id, evidence FROM usable
            ), stored AS (
                SELECT spectrum_id, evidence FROM store.parallax_solutions
                WHERE version = %(version)s
            ), stale AS (
                DELETE FROM store.parallax_solutions WHERE version = %(version)s
                   AND (spectrum_id, evidence) IN (TABLE stored EXCEPT TABLE wanted))
            SELECT * FROM usable
            WHERE (spectrum_id, evidence) IN (TABLE wanted EXCEPT TABLE stored)""",
        {"version": version},
        prepare=False,
    ).fetchall()
    solutions = [solve(Evidence(*row[2:])) for row in rows]
    columns = {"spectrum_id": [row[0] for row in rows], "evidence": [row[1] for row in rows]}
    columns |= {f.name: [getattr(s, f.name) for s in solutions] for f in fields(Solution)}
    copy_in(connection, "store.parallax_solutions", columns, version=version)
