"""The continuum, which is a straight line in each segment."""

import numpy as np

from fibrecat.analysis.compiling import compiled
from fibrecat.analysis.uves.segments import Segments
from fibrecat.core.arrays import Floats, Ints, Mask

RIDGE, SLOPE_RIDGE = 1e-6, 1e-4  # so that a segment without data gets zero


def straight_lines(
    segments: Segments, target: Floats, template: Floats, weight: Floats | Mask
) -> Floats:
    """The line in each segment that, times `template`, best fits `target` (or each row)."""
    rows, template, weight = (
        np.ascontiguousarray(values, np.float32) for values in (target, template, weight)
    )
    lines = _lines(segments.bounds, segments.position, np.atleast_2d(rows), template, weight)
    return lines.reshape(target.shape)


def unlike_continuum(segments: Segments, rows: Floats, flux: Floats, weight: Floats) -> Floats:
    """Changes of a model's `flux`, less what a change of continuum could mimic."""
    mimicked = straight_lines(segments, rows, flux, weight)
    mimicked *= flux
    return np.subtract(rows, mimicked, out=mimicked)


@compiled
def _lines(
    bounds: Ints, position: Floats, rows: Floats, template: Floats, weight: Floats
) -> Floats:
    lines, weighted = np.empty_like(rows), weight * template
    for s in range(len(bounds) - 1):
        first, end = np.uint64(bounds[s]), np.uint64(bounds[s + 1])
        s0 = s1 = s2 = np.float32(0)
        for p in range(first, end):
            square = weighted[p] * template[p]
            s0 += square
            s1 += square * position[p]
            s2 += square * position[p] * position[p]
        norm, spread = s0 + RIDGE, s2 + SLOPE_RIDGE * s0 + RIDGE
        determinant = norm * spread - s1 * s1
        for i in range(len(rows)):
            t0 = t1 = np.float32(0)
            for p in range(first, end):
                t0 += rows[i, p] * weighted[p]
                t1 += rows[i, p] * weighted[p] * position[p]
            level = np.float32((t0 * spread - t1 * s1) / determinant)
            slope = np.float32((t1 * norm - t0 * s1) / determinant)
            for p in range(first, end):
                lines[i, p] = level + slope * position[p]
    return lines
