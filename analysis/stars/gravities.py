"""Storing the `_plx` columns, which follow the Gaia rows whenever those come or change."""

from dataclasses import fields

from fibrecat.analysis.stars.job import REVISION
from fibrecat.db.bulk import copy_in
from fibrecat.db.connection import Connection
from fibrecat.db.stars import Gaia

_FIT = "teff, teff_err, logg, logg_err, feh, feh_err, teff_per_logg, feh_per_logg"
_GAIA = [f'"{field.name}"' for field in fields(Gaia)]


def update(connection: Connection, table: str, version: int) -> None:
    """For stars whose parallax is good to 10% and shows no sign of a companion."""
    evidence = f"{', '.join(_GAIA)}, {_FIT}, (mg_fe + ca_fe) / 2"
    rows = connection.execute(
        f"""WITH usable AS MATERIALIZED (
                SELECT spectrum_id, md5(({REVISION}, {evidence})::text) AS evidence, {evidence}
                FROM {table} JOIN store.chosen USING (spectrum_id)
                JOIN store.gaia_sources USING (source_id)
                JOIN store.gaia_releases USING (gaia_release)
                WHERE version = %(version)s AND is_active AND ({_FIT}, phot_g_mean_mag) IS NOT NULL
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
    if not rows:
        return
    from fibrecat.analysis.stars.second_solution import Fitted, Solution, solve

    ids, evidence_sums, values = zip(*((*row[:2], row[2:]) for row in rows), strict=True)
    fits = [Fitted(*each[len(_GAIA) :]) for each in values]
    solutions = solve(fits, [Gaia(*each[: len(_GAIA)]) for each in values])
    columns = {f.name: [getattr(s, f.name) for s in solutions] for f in fields(Solution)}
    keys = {"spectrum_id": ids, "evidence": evidence_sums}
    copy_in(connection, "store.parallax_solutions", {**keys, **columns}, version=version)
