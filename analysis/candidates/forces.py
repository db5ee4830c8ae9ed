"""The gradient of t-SNE's cost, with the repulsion worked out on a mesh (Linderman et al. 2019).

openTSNE's own took three times as long on 120,000 spectra. This keeps the kernels between steps.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import numpy as np
from numba import njit
from scipy import fft

from fibrecat.core.arrays import Floats, Ints

SPACING = 0.35  # of the mesh, in units of the kernel's width
FEWEST_NODES, MOST_NODES = 32, 1024  # across the map; the spacing is halved or doubled to fit
F = np.float32
compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def gradient(embedding: Floats, affinities: Any, **_: object) -> tuple[float, Floats]:
    """As openTSNE wants it, after a cost that nothing reads. `affinities` is a CSR matrix."""
    x, y = np.array(embedding.T, F, order="C")
    with ThreadPoolExecutor(1) as thread:
        pull = thread.submit(
            _attraction, x, y, affinities.indptr, affinities.indices, affinities.data
        )
        return 0.0, -repulsion(x, y) + pull.result()


@compiled
def _attraction(x: Floats, y: Floats, starts: Ints, others: Ints, affinity: Floats) -> Floats:
    pull = np.empty((len(x), 2))
    for i in range(len(x)):
        along_x = along_y = F(0)
        for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            j = np.uint32(others[k])
            dx, dy = x[i] - x[j], y[i] - y[j]
            strength = F(affinity[k]) / (F(1) + dx * dx + dy * dy)
            along_x, along_y = along_x + strength * dx, along_y + strength * dy
        pull[i, 0], pull[i, 1] = along_x, along_y
    return pull


def repulsion(x: Floats, y: Floats) -> Floats:
    """For each point, Σ q² d over all the others, divided by Σ q over all pairs. q = 1/(1 + d²)."""
    span = float(max(np.ptp(x), np.ptp(y))) or 1.0
    spacing = SPACING
    while span / spacing < FEWEST_NODES:
        spacing /= 2
    while span / spacing > MOST_NODES:
        spacing *= 2
    nodes = fft.next_fast_len(int(span / spacing) // 16 * 16 + 32, real=True)
    u, v = ((values - values.min()) / F(spacing) + F(1) for values in (x, y))
    size = 2 * nodes  # so that no force wraps around
    density = fft.fft(fft.rfft(_deposited(u, v, nodes), size), size, axis=0)
    closeness, forces = _kernels(size, spacing)
    total = float(np.vdot(density, closeness * density).real) - len(x)  # Parseval, less each self
    fields = fft.irfft(fft.ifft(forces * density, axis=1, overwrite_x=True)[:, :nodes], size)
    return np.asarray(_sampled(fields, u, v) / total)


@lru_cache(4)
def _kernels(size: int, spacing: float) -> tuple[Floats, Floats]:
    """The transforms of q, weighted for a sum over half the frequencies, and of q² d."""
    steps = (fft.fftfreq(size) * size * spacing).astype(F)
    offsets = np.array(np.meshgrid(steps, steps, indexing="ij"))
    q = 1 / (1 + (offsets**2).sum(axis=0))
    closeness = fft.rfft2(q).real / size**2
    closeness[:, 1:-1] *= 2
    return closeness, fft.rfft2(offsets * q**2)


@compiled
def _weights(place: float) -> tuple[int, tuple[float, float, float]]:
    """The first of the three nodes around a place, and Lagrange's weights for them."""
    nearest = int(place + 0.5)
    t = place - nearest
    return nearest - 1, (t * (t - 1) / 2, 1 - t * t, t * (t + 1) / 2)


@compiled
def _deposited(u: Floats, v: Floats, nodes: int) -> Floats:
    mesh = np.zeros((nodes, nodes), F)
    for p in range(len(u)):
        (i, down), (j, across) = _weights(u[p]), _weights(v[p])
        for a in range(3):
            for b in range(3):
                mesh[i + a, j + b] += down[a] * across[b]
    return mesh


@compiled
def _sampled(fields: Floats, u: Floats, v: Floats) -> Floats:
    values = np.empty((len(u), len(fields)))
    for p in range(len(u)):
        (i, down), (j, across) = _weights(u[p]), _weights(v[p])
        for k in range(len(fields)):
            total = 0.0
            for a in range(3):
                for b in range(3):
                    total += down[a] * across[b] * fields[k, i + a, j + b]
            values[p, k] = total
    return values
