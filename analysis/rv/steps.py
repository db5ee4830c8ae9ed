"""The linear algebra of one Gauss-Newton step, compiled.

`products` are those of the weighted derivatives by each parameter and, last, the residuals.
"""

import numpy as np

from fibrecat.analysis.compiling import compiled
from fibrecat.core.arrays import Floats

DAMPING = 0.6  # of the steps, each time that one swings back
HELD = 1e12  # times a parameter's own information, which stops it
RIDGE = 1e-5  # single precision can leave a nearly singular matrix indefinite


@compiled
def _cholesky(matrix: Floats) -> Floats:
    """The upper factor, above what it leaves of the matrix. LAPACK takes several times as long."""
    upper, size = matrix.copy(), np.uint64(len(matrix))
    for j in range(size):
        for k in range(j):
            share = upper[k, j]
            for i in range(j, size):
                upper[j, i] -= share * upper[k, i]
        pivot = np.sqrt(max(upper[j, j], 1e-9 * matrix[j, j]))
        for i in range(j, size):
            upper[j, i] /= pivot
        upper[j, j] = pivot
    return upper


@compiled
def _forwards(upper: Floats, vector: Floats) -> Floats:
    result = vector.copy()
    for k in range(len(result)):
        result[k] = found = result[k] / upper[k, k]
        for i in range(np.uint64(k + 1), np.uint64(len(result))):
            result[i] -= upper[k, i] * found
    return result


@compiled
def _solve(matrix: Floats, vector: Floats) -> Floats:
    upper = _cholesky(matrix)
    result = _forwards(upper, vector)
    for k in range(len(result) - 1, -1, -1):
        result[k] = found = result[k] / upper[k, k]
        for i in range(k):
            result[i] -= upper[i, k] * found
    return result


@compiled
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for k in range(len(first)):
        total += first[k] * second[k]
    return total


@compiled
def _normal_equations(products: Floats, precision: Floats) -> tuple[Floats, Floats]:
    size = len(precision)
    matrix, gradient = np.empty((size, size)), np.empty(size)
    for i in range(size):
        for j in range(size):
            matrix[i, j] = products[i, j]
        matrix[i, i] = matrix[i, i] * (1 + RIDGE) + precision[i]
        gradient[i] = products[i, size]
    return matrix, gradient


@compiled
def is_within(values: Floats, centre: Floats, reach: Floats) -> bool:
    """Whether the first of `values` all lie within `reach` of `centre`."""
    is_near = True
    for k in range(len(reach)):
        is_near &= abs(values[k] - centre[k]) < reach[k]
    return is_near


@compiled
def least_squares(products: Floats, precision: Floats) -> Floats:
    """The step of a linear problem whose priors are centred where it starts."""
    matrix, gradient = _normal_equations(products, precision)
    return _solve(matrix, gradient)


@compiled
def take_step(
    products: Floats, priors: Floats, values: Floats, previous: Floats, pace: float
) -> tuple[Floats, Floats, Floats, float, float]:
    """Move `values`, and note the step in `previous`. `priors` are the rows of Priors.table.

    Gives the information, the priors' precision and pull, the χ² gained, and the new pace.
    """
    centre, width, stride, low, high, freedom = priors
    size = len(values)
    precision, pull = np.empty(size), np.empty(size)
    for k in range(size):
        distance = centre[k] - values[k]
        precision[k] = 1 / (width[k] ** 2 + distance**2 / freedom[k])
        pull[k] = precision[k] * distance
    information, gradient = _normal_equations(products, precision)
    for k in range(size):
        gradient[k] += pull[k]
        information[k, k] *= HELD if low[k] == high[k] else 1

    # Parameters that press against a bound stay there, and the rest move on.
    bounded, pressing = information.copy(), True
    while pressing:
        step, pressing = _solve(bounded, gradient), False
        for k in range(size):
            outwards = values[k] <= low[k] if step[k] < 0 else values[k] >= high[k]
            if outwards and low[k] < high[k] and bounded[k, k] < information[k, k] * HELD:
                bounded[k, k], pressing = information[k, k] * HELD, True
    gain = _dot(step, gradient)
    if _dot(previous, gradient) < -0.5 * gain:
        pace *= DAMPING
    share = pace
    for k in range(size):
        share = min(share, pace * stride[k] / (abs(step[k]) + 1e-30))
    for k in range(size):
        moved = min(max(values[k] + share * step[k], low[k]), high[k])
        previous[k], values[k] = moved - values[k], moved
    return information, precision, pull, gain * share, pace


@compiled
def first_errors(information: Floats, count: int) -> Floats:
    """The standard errors of the first parameters."""
    upper, errors = _cholesky(information), np.empty(count)
    for k in range(count):
        unit = np.zeros(len(upper))
        unit[k] = 1
        column = _forwards(upper, unit)
        errors[k] = np.sqrt(_dot(column, column))
    return errors


@compiled
def step_if_freed(
    products: Floats, precision: Floats, pull: Floats, information: Floats, first: int, end: int
) -> tuple[float, Floats]:
    """The χ² gained by also moving the held parameters from `first` to `end`, and the step."""
    matrix, gradient = _normal_equations(products, precision)
    for k in range(len(pull)):
        gradient[k] += pull[k]
        if not first <= k < end:
            matrix[k, k] = information[k, k]
    step = _solve(matrix, gradient)
    return _dot(step, gradient) - _dot(_solve(information, gradient), gradient), step
