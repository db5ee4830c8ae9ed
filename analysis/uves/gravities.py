"""Storing the parallax solutions, which may come long after a fit."""

from dataclasses import fields

from fibrecat.analysis.uves.parallax import Evidence, Solution, solve
from fibrecat.db.bulk import copy_in
from fibrecat.db.connection import Connection


def update(connection: Connection, table: str, version: int) -> None:
    """For stars whose parallax is good to 10% and shows no sign of a companion."""
    evidence = ", ".join(field.name for field in fields(Evidence))
    rows = connection.execute(
        f"""SELECT spectrum_id, gaia_release, {evidence}
            FROM {table} AS u JOIN store.spectrum_links USING (spectrum_id)
            JOIN store.gaia_sources AS g USING (source_id, gaia_release)
            WHERE version = %s AND ({evidence}) IS NOT NULL
              AND parallax > 10 * parallax_err AND coalesce(ruwe, 1) < 1.4
              AND NOT EXISTS (SELECT FROM store.parallax_solutions AS p
                              WHERE (p.version, p.spectrum_id, p.gaia_release)
                                  = (u.version, u.spectrum_id, g.gaia_release))""",
        [version],
    ).fetchall()
    solutions = [solve(Evidence(*row[2:])) for row in rows]
    columns = {"spectrum_id": [row[0] for row in rows], "gaia_release": [row[1] for row in rows]}
    columns |= {f.name: [getattr(s, f.name) for s in solutions] for f in fields(Solution)}
    copy_in(connection, "store.parallax_solutions", columns, version=version)
