"""Small products of arrays, compiled. At these sizes BLAS spends its time arranging them.

Numba compiles on first use, and keeps the result on disk.
"""

from typing import Any

import numpy as np
from numba import njit

from fibrecat.core.arrays import Floats

Four = tuple[Any, Any, Any, Any]
TILE = 1280  # columns, whose sums stay in the processor's first cache
compiled = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"})
"""Sums may be reordered, so that they are vectorised. NaN and infinity keep their meaning."""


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


def gram(rows: Floats) -> Floats:
    """`rows @ rows.T`."""
    return _inner_products(rows, rows, True)


def inner_products(first: Floats, second: Floats) -> Floats:
    """`first @ second.T`."""
    return _inner_products(first, second, False)


@compiled
def _inner_products(first: Floats, second: Floats, are_same: bool) -> Floats:
    """Four rows by four, so that the sums stay in registers."""
    products, zero = np.empty((len(first), len(second)), first.dtype), first.dtype.type(0)
    for j in range(0, len(second), 4):
        w, x, y, z = _four(second, j)
        for i in range(j if are_same else 0, len(first), 4):
            a, b, c, d = _four(first, i)
            by_a = by_b = by_c = by_d = (zero, zero, zero, zero)
            for p in range(len(a)):
                column = w[p], x[p], y[p], z[p]
                by_a, by_b = _added(by_a, a[p], column), _added(by_b, b[p], column)
                by_c, by_d = _added(by_c, c[p], column), _added(by_d, d[p], column)
            for k, product in enumerate(by_a + by_b + by_c + by_d):
                row, place = min(i + k // 4, len(first) - 1), min(j + k % 4, len(second) - 1)
                products[row, place] = product
                if are_same:
                    products[place, row] = product
    return products


@compiled
def _four(rows: Floats, start: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The last row stands in for those beyond it."""
    last = len(rows) - 1
    second, third, fourth = min(start + 1, last), min(start + 2, last), min(start + 3, last)
    return rows[start], rows[second], rows[third], rows[fourth]


@compiled
def _added(sums: Four, factor: float, values: Four) -> Four:
    (a, b, c, d), (w, x, y, z) = sums, values
    return a + factor * w, b + factor * x, c + factor * y, d + factor * z


@compiled
def combinations(amounts: Floats, rows: Floats) -> Floats:
    """`amounts @ rows` in single precision, for a few rows of amounts."""
    count, length = rows.shape
    sums = np.zeros((len(amounts), length), np.float32)
    padded = np.zeros((len(amounts), count + 3), np.float32)
    for i in range(len(amounts)):
        for k in range(count):
            padded[i, k] = amounts[i, k]
    for start in range(0, length, TILE):
        for k in range(0, count, 4):
            w, x, y, z = _four(rows, k)
            for i in range(len(sums)):
                a, b, c, d = padded[i, k], padded[i, k + 1], padded[i, k + 2], padded[i, k + 3]
                for p in range(np.uint64(start), np.uint64(min(start + TILE, length))):
                    sums[i, p] += a * w[p] + b * x[p] + c * y[p] + d * z[p]
    return sums
