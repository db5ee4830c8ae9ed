"""Each instrument's velocity zero point and error floor, from reference stars and repeat visits.

They are applied in `vac.stars`. Each spectrum's own velocity stays as it was measured.
"""

from collections import defaultdict
from dataclasses import astuple, dataclass

import numpy as np

from fibrecat.analysis.statistics import scatter
from fibrecat.core.arrays import Floats
from fibrecat.db.connection import Connection

MIN_REFERENCES, MIN_REPEATS = 10, 15
MEDIAN_EFFICIENCY = 1.2533


@dataclass(frozen=True)
class ZeroPoint:
    zero_point: float | None
    zero_point_err: float | None
    error_floor: float | None
    n_reference: int
    n_repeats: int


def error_floor(differences: Floats, variances: Floats, terms: int) -> float:
    """The error that each of `terms` measurements needs to explain the differences."""
    low, high = 0.0, float(np.abs(differences).max()) * 2
    for _ in range(30):
        floor = (low + high) / 2
        wide = 1.4826 * np.median(np.abs(differences) / np.sqrt(variances + terms * floor**2)) > 1
        low, high = (floor, high) if wide else (low, floor)
    return low


def solve(references: Floats, repeats: Floats) -> ZeroPoint:
    """Both have a row for each comparison: the difference in velocity and its quoted variance."""
    offset = error = floor = None
    if len(references) >= MIN_REFERENCES:
        offset = float(np.median(references[:, 0]))
        error = MEDIAN_EFFICIENCY * scatter(references[:, 0]) / len(references) ** 0.5
        floor = error_floor(references[:, 0] - offset, references[:, 1], terms=1)
    if len(repeats) >= MIN_REPEATS:  # free of the references' own faults, and so preferred
        floor = error_floor(repeats[:, 0], repeats[:, 1], terms=2)
    return ZeroPoint(offset, error, floor, len(references), len(repeats))


def update(connection: Connection, table: str, version: int) -> None:
    """From the unflagged rows of one version in a table of fits."""
    visits = f"""(SELECT spectrum_id, s.instrument, s.source_id, r.rv, r.rv_err, r.rv_stat_err
                  FROM {table} AS r JOIN vac.spectra AS s USING (spectrum_id)
                  WHERE version = %s AND r.flags = 0 AND r.rv IS NOT NULL) AS v"""
    references = f"""
        SELECT instrument, v.rv - l.rv, v.rv_err ^ 2 + coalesce(l.rv_err, 0) ^ 2
        FROM {visits} JOIN vac.spectrum_labels USING (spectrum_id)
        JOIN store.labels AS l USING (label_id)
        WHERE abs(l.rv) < 600 AND coalesce(l.rv_err, 0) < 10
          AND EXISTS (SELECT FROM store.labels WHERE rv IS NOT NULL)"""
    repeats = f"""
        SELECT * FROM (
            SELECT instrument, rv - lag(rv) OVER star AS difference,
                   rv_stat_err ^ 2 + lag(rv_stat_err) OVER star ^ 2
            FROM {visits} WHERE source_id IS NOT NULL
            WINDOW star AS (PARTITION BY source_id, instrument ORDER BY spectrum_id)) AS pairs
        WHERE difference IS NOT NULL"""
    found: dict[str, tuple[list[list[float]], ...]] = defaultdict(lambda: ([], []))
    for kind, query in enumerate((references, repeats)):
        for instrument, *comparison in connection.execute(query, [version]):
            found[instrument][kind].append(comparison)
    connection.execute("DELETE FROM store.zero_points WHERE version = %s", [version])
    for instrument, comparisons in found.items():
        connection.execute(
            """INSERT INTO store.zero_points (version, instrument, zero_point, zero_point_err,
                   error_floor, n_reference, n_repeats) VALUES (%s, %s, %s, %s, %s, %s, %s)""",
            [version, instrument, *astuple(solve(*map(np.array, comparisons)))],
        )
