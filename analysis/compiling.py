"""Small products of arrays, compiled. At these sizes BLAS spends its time arranging them.

Numba compiles on first use, and keeps the result on disk.
"""

import numpy as np
from numba import njit

from fibrecat.core.arrays import Floats

Four = tuple[np.float32, np.float32, np.float32, np.float32]
ZERO = np.float32(0)
compiled = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"})
"""Sums may be reordered, so that they are vectorised. NaN and infinity keep their meaning."""


@compiled
def inner_products(few: Floats, rows: Floats) -> Floats:
    """`few @ rows.T`."""
    products = np.empty((len(few), len(rows)))
    for j in range(len(rows)):
        for i in range(len(few)):
            total = few.dtype.type(0)
            for p in range(few.shape[1]):
                total += few[i, p] * rows[j, p]
            products[i, j] = total
    return products


@compiled
def add_correlation(values: Floats, taps: Floats, result: Floats) -> None:
    """Add `np.correlate(values, taps)` to `result`, as far as that reaches."""
    whole = len(taps) // 8 * 8
    for k in range(0, whole, 8):  # eight at a time, which spares loads and stores of the result
        x, t = values[k:], taps[k:]
        a, b, c, d, e, f, g, h = t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7]
        for p in range(len(result)):
            near = a * x[p] + b * x[p + 1] + c * x[p + 2] + d * x[p + 3]
            result[p] += near + e * x[p + 4] + f * x[p + 5] + g * x[p + 6] + h * x[p + 7]
    for k in range(whole, len(taps)):
        x, tap = values[k:], taps[k]
        for p in range(len(result)):
            result[p] += tap * x[p]


@compiled
def gram(rows: Floats) -> Floats:
    """`rows @ rows.T` in single precision, four rows by four, so that sums stay in registers."""
    count = len(rows)
    products = np.empty((count + 3, count + 3), np.float32)
    for i in range(0, count, 4):
        a, b, c, d = _four(rows, i)
        for j in range(0, i + 1, 4):
            w, x, y, z = _four(rows, j)
            by_a = by_b = by_c = by_d = (ZERO, ZERO, ZERO, ZERO)
            for p in range(len(a)):
                column = w[p], x[p], y[p], z[p]
                by_a, by_b = _added(by_a, a[p], column), _added(by_b, b[p], column)
                by_c, by_d = _added(by_c, c[p], column), _added(by_d, d[p], column)
            for k, product in enumerate(by_a + by_b + by_c + by_d):
                products[i + k // 4, j + k % 4] = products[j + k % 4, i + k // 4] = product
    return products[:count, :count].copy()


@compiled
def _four(rows: Floats, first: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The last row stands in for those beyond it."""
    last = len(rows) - 1
    return (
        rows[first],
        rows[min(first + 1, last)],
        rows[min(first + 2, last)],
        rows[min(first + 3, last)],
    )


@compiled
def _added(sums: Four, factor: np.float32, values: Four) -> Four:
    (a, b, c, d), (w, x, y, z) = sums, values
    return a + factor * w, b + factor * x, c + factor * y, d + factor * z


@compiled
def combinations(amounts: Floats, rows: Floats) -> Floats:
    """`amounts @ rows`, for a few rows of amounts."""
    sums, whole = np.zeros((len(amounts), rows.shape[1]), np.float32), len(rows) // 4 * 4
    for k in range(0, whole, 4):
        w, x, y, z = _four(rows, k)
        for i in range(len(sums)):
            a, b, c, d = amounts[i, k], amounts[i, k + 1], amounts[i, k + 2], amounts[i, k + 3]
            for p in range(len(w)):
                sums[i, p] += a * w[p] + b * x[p] + c * y[p] + d * z[p]
    for k in range(whole, len(rows)):
        for i in range(len(sums)):
            for p in range(rows.shape[1]):
                sums[i, p] += amounts[i, k] * rows[k, p]
    return sums
