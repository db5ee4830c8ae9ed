"""An instrument's velocity zero point and error floor, from reference stars and repeat visits."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from fibrecat.analysis.statistics import scatter
from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.sky import unit_vectors

MIN_REFERENCES, MIN_FIELDS, MIN_REPEATS = 10, 3, 15
FIELD_RADIUS = np.radians(1.0)
# One exposure's wavelength scale errs as a whole, so no field counts for more than this many stars.
STARS_WORTH_OF_A_FIELD = 10
SURVEY_OFFSET_KMS = 1.0  # how far a reference survey's own scale is expected to be off
MEDIAN_EFFICIENCY = 1.2533
SCATTER_ERROR = 1.17  # of a scatter from N values, relative and times √N
FINEST_KMS = 0.002


@dataclass(frozen=True)
class Comparisons:
    """Our velocities less others, in km/s, with their quoted variances and their fields."""

    difference: Floats
    variance: Floats
    field: Ints


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float


@dataclass(frozen=True)
class SurveyOffset:
    survey_offset: float | None
    survey_offset_err: float | None
    n_reference: int
    n_fields: int
    is_used: bool


@dataclass(frozen=True)
class ZeroPoint:
    zero_point: float | None
    zero_point_err: float | None
    error_floor: float | None
    n_reference: int
    n_repeats: int
    n_fields: int


def solve(
    references: Mapping[str, Comparisons], repeats: Comparisons, chosen: Collection[str] = ()
) -> tuple[ZeroPoint, dict[str, SurveyOffset]]:
    """The difference from a survey is our zero point less that survey's own offset.

    The offsets of the `chosen` surveys, or of all, are taken to centre on zero.
    """
    eligible = [survey for survey in references if survey in chosen or not chosen]
    found = {s: e for s, pairs in references.items() if (e := _difference(pairs)) is not None}
    used = [survey for survey in eligible if survey in found]
    zero, floor = None, None
    if used:
        values, errors = np.array([(found[s].value, found[s].error) for s in used]).T
        zero = _consensus(values, errors, weights=1 / (errors**2 + SURVEY_OFFSET_KMS**2))
        left = np.concatenate([references[s].difference - found[s].value for s in used])
        floor = error_floor(left, np.concatenate([references[s].variance for s in used]), terms=1)
    if len(repeats.difference) >= MIN_REPEATS:  # free of the references' faults, and so preferred
        floor = error_floor(repeats.difference, repeats.variance, terms=2)
    offsets = {
        survey: SurveyOffset(
            zero.value - found[survey].value if zero and survey in found else None,
            found[survey].error if zero and survey in found else None,
            len(pairs.field),
            len(set(pairs.field)),
            survey in used,
        )
        for survey, pairs in references.items()
    }
    fields = [field for survey in used or eligible for field in references[survey].field]
    value, error = (_on_a_step(zero), _coarse(zero.error)) if zero else (None, None)
    counts = len(fields), len(repeats.field), len(set(fields))
    return ZeroPoint(value, error, floor and _coarse(floor), *counts), offsets


def _on_a_step(estimate: Estimate) -> float:
    """Rounded to under half its error, so that few nights change it, and with it every star."""
    step = 2 ** math.floor(math.log2(max(estimate.error, FINEST_KMS) / 2))
    return float(step * round(estimate.value / step))


def _coarse(error: float) -> float:
    """Rounded to within 6%, for the same reason."""
    return float(2 ** (round(6 * math.log2(max(error, FINEST_KMS))) / 6))


def _difference(pairs: Comparisons) -> Estimate | None:
    """From one survey, by the medians of its fields. None if there are too few."""
    order = np.argsort(pairs.field, kind="stable")
    _, starts, counts = np.unique(pairs.field[order], return_index=True, return_counts=True)
    if counts.sum() < MIN_REFERENCES or len(counts) < MIN_FIELDS:
        return None
    medians = np.array([np.median(part) for part in np.split(pairs.difference[order], starts[1:])])
    errors = MEDIAN_EFFICIENCY * scatter(pairs.difference) / np.sqrt(counts)
    return _consensus(medians, errors, weights=1 / (1 / counts + 1 / STARS_WORTH_OF_A_FIELD))


def _consensus(values: Floats, errors: Floats, weights: Floats) -> Estimate:
    """A weighted median. Its error is the larger of what the values claim and what they show."""
    order, shares = np.argsort(values), weights / weights.sum()
    middle = float(np.interp(0.5, np.cumsum(shares[order]) - shares[order] / 2, values[order]))
    claimed = np.sqrt(shares**2 @ errors**2)
    shown = MEDIAN_EFFICIENCY * scatter(values) * np.sqrt(shares @ shares)
    return Estimate(middle, float(max(claimed, shown)))


def error_floor(differences: Floats, variances: Floats, terms: int) -> float:
    """The error that each of `terms` measurements needs to explain the differences.

    It is 0 unless they exceed their quoted errors at 2σ.
    """
    excess = 1.4826 * np.median(np.abs(differences) / np.sqrt(variances)) - 1
    if excess < 2 * SCATTER_ERROR / np.sqrt(len(differences)):
        return 0.0
    low, high = 0.0, float(np.abs(differences).max()) * 2
    for _ in range(30):
        floor = (low + high) / 2
        wide = 1.4826 * np.median(np.abs(differences) / np.sqrt(variances + terms * floor**2)) > 1
        low, high = (floor, high) if wide else (low, floor)
    return low


def fields_of(ra: Floats, dec: Floats) -> Ints:
    """Numbers for patches of sky, each of which holds all that is within a degree of one star."""
    from scipy.spatial import KDTree

    vectors, cell = np.unique(unit_vectors(ra, dec).round(3), axis=0, return_inverse=True)
    tree, fields = KDTree(vectors), np.full(len(vectors), -1)
    for leader in range(len(vectors)):
        if fields[leader] < 0:
            near = np.array(tree.query_ball_point(vectors[leader], FIELD_RADIUS))
            fields[near[fields[near] < 0]] = leader
    return np.asarray(fields[cell.ravel()])
