"""Storing zero points, and saying when they change. Only `vac.stars` applies them."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np

from fibrecat.analysis.offsets import (
    MIN_FIELDS,
    MIN_REFERENCES,
    Comparisons,
    ZeroPoint,
    fields_of,
    solve,
)
from fibrecat.core.flags import ONLY_PARAMETERS
from fibrecat.core.progress import say
from fibrecat.db import queue
from fibrecat.db.bulk import copy_in
from fibrecat.db.connection import Connection

NOTICEABLE_KMS = 0.005


def update(connection: Connection, table: str, version: int) -> None:
    """From the trusted velocities of one version in a table of fits."""
    visits = f"""(SELECT spectrum_id, s.instrument, s.source_id, s.ra, s.dec, s.mjd, s.input_id,
                         s.name, r.rv, r.rv_err, r.rv_stat_err
                  FROM {table} AS r JOIN vac.spectra AS s USING (spectrum_id)
                  WHERE version = %s AND r.flags & {~int(ONLY_PARAMETERS)} = 0
                    AND r.rv IS NOT NULL)"""
    references = _references(connection, visits, version)
    repeats = _repeats(connection, visits, version)
    applied = _applied(connection, version)
    chosen = [row[0] for row in connection.execute("TABLE store.reference_surveys")]
    connection.execute("DELETE FROM store.survey_offsets WHERE version = %s", [version])
    earlier = connection.execute(
        """DELETE FROM store.zero_points WHERE version = %s
           RETURNING instrument, zero_point, n_reference""",
        [version],
    )
    before = {instrument: (value, count) for instrument, value, count in earlier}
    for instrument in sorted({*references, *repeats, *before}):
        zero, offsets = solve(references[instrument], _comparisons(repeats[instrument]), chosen)
        _report(instrument, *before.get(instrument, (None, 0)), zero)
        keys = {"instrument": [instrument]}
        if offsets or zero.n_repeats:
            copy_in(connection, "store.zero_points", keys, version=version, **asdict(zero))
        for survey, offset in offsets.items():
            row = {"version": version, "survey": survey, **asdict(offset)}
            copy_in(connection, "store.survey_offsets", keys, **row)
    if changed := [instrument for instrument, *_ in applied ^ _applied(connection, version)]:
        query = "SELECT spectrum_id FROM vac.spectra WHERE instrument = ANY(%s)"
        queue.touch_stars_of(connection, [row[0] for row in connection.execute(query, [changed])])


def _applied(connection: Connection, version: int) -> set[Any]:
    """What stars' velocities rest on."""
    query = """SELECT instrument, zero_point, zero_point_err, error_floor FROM store.zero_points
               WHERE version = %s AND coalesce(zero_point, error_floor) IS NOT NULL"""
    return set(connection.execute(query, [version]))


def _references(
    connection: Connection, visits: str, version: int
) -> dict[str, dict[str, Comparisons]]:
    """By instrument and survey. Without positions, a night or a file counts as one field."""
    rows = connection.execute(
        f"""SELECT instrument, l.survey, v.rv - l.rv, v.rv_err ^ 2 + coalesce(l.rv_err, 0) ^ 2,
                   coalesce(floor(mjd)::integer, -v.input_id),
                   coalesce(v.ra, g.ra, l.ra), coalesce(v.dec, g.dec, l.dec)
            FROM {visits} AS v JOIN vac.spectrum_labels USING (spectrum_id)
            JOIN store.labels AS l USING (label_id)
            LEFT JOIN store.gaia_sources AS g ON g.source_id = v.source_id
                 AND g.gaia_release = (SELECT gaia_release FROM store.gaia_releases WHERE is_active)
            WHERE abs(l.rv) < 600 AND coalesce(l.rv_err, 0) < 10
              AND EXISTS (SELECT FROM store.labels WHERE rv IS NOT NULL)""",
        [version],
        prepare=False,
    ).fetchall()
    occasion, ra, dec = np.array([row[4:] for row in rows], float).reshape(-1, 3).T
    fields = -1 - np.unique(occasion, return_inverse=True)[1]
    if (placed := np.isfinite(ra)).any():
        fields[placed] = fields_of(ra[placed], dec[placed])
    grouped: dict[tuple[str, str], list[Any]] = defaultdict(list)
    for (instrument, survey, difference, variance, *_), field in zip(rows, fields, strict=True):
        grouped[instrument, survey].append((difference, variance, field))
    found: dict[str, dict[str, Comparisons]] = defaultdict(dict)
    for (instrument, survey), pairs in sorted(grouped.items()):
        found[instrument][survey] = _comparisons(pairs)
    return found


def _repeats(connection: Connection, visits: str, version: int) -> dict[str, list[Any]]:
    rows = connection.execute(
        f"""SELECT * FROM (
                SELECT instrument, rv - lag(rv) OVER star AS difference,
                       rv_stat_err ^ 2 + lag(rv_stat_err) OVER star ^ 2, 0
                FROM {visits} AS v WHERE source_id IS NOT NULL
                WINDOW star AS (PARTITION BY source_id, instrument ORDER BY mjd, name, rv)) AS pairs
            WHERE difference IS NOT NULL""",
        [version],
        prepare=False,
    )
    found = defaultdict(list)
    for instrument, *pair in rows:
        found[instrument].append(pair)
    return found


def _comparisons(rows: list[Any]) -> Comparisons:
    difference, variance, field = np.array(rows, float).reshape(-1, 3).T
    return Comparisons(difference, variance, field.astype(int))


def _report(instrument: str, before: float | None, references_before: int, now: ZeroPoint) -> None:
    old, new = ("none" if v is None else f"{v:+.2f} km/s" for v in (before, now.zero_point))
    grounds = f"{now.n_reference} references in {now.n_fields} fields"
    change = (now.zero_point or 0) - (before or 0)
    if (before is None) != (now.zero_point is None) or abs(change) > NOTICEABLE_KMS:
        say(f"The zero point of {instrument} is now {new}, from {grounds}; it was {old}.")
    elif before is None and now.n_reference not in (0, references_before):
        say(
            f"{instrument} has no zero point from its {grounds}: "
            f"one survey must give {MIN_REFERENCES} or more, in {MIN_FIELDS} or more fields."
        )
