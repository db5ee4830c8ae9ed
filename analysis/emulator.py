"""Interpolation of synthetic spectra: a Gaussian process on their principal components."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fibrecat.analysis.compiling import inner_products
from fibrecat.core.arrays import Floats

TEFF_PIVOT = 5000.0
JITTER = 1e-9


def coordinates(labels: Floats) -> Floats:
    """Labels with 1/Teff in place of Teff, in which spectra change more evenly."""
    return np.concatenate([TEFF_PIVOT / labels[..., :1], labels[..., 1:]], axis=-1)


def _distances(first: Floats, second: Floats) -> Floats:
    squares = (first**2).sum(axis=-1)[..., None] + (second**2).sum(axis=-1) - 2 * first @ second.T
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def _matern(r: Floats) -> Floats:
    """Matérn's kernel of order 5/2."""
    return np.asarray((1 + r + r * r / 3) * np.exp(-r))


def covariance(first: Floats, second: Floats, scales: Floats) -> Floats:
    """The kernel between two sets of labels."""
    return _matern(_distances(coordinates(first) / scales, coordinates(second) / scales))


@dataclass(frozen=True)
class Emulator:
    """A spectrum is `mean` + kernel @ `weights` @ `basis`."""

    nodes: Floats
    scales: Floats
    weights: Floats
    basis: Floats
    mean: Floats

    @classmethod
    def train(cls, nodes: Floats, spectra: Floats, scales: Floats, components: int) -> Emulator:
        mean = spectra.mean(axis=0)
        scores, basis = principal_components(spectra - mean, components)
        kernel = covariance(nodes, nodes, scales) + JITTER * np.eye(len(nodes))
        weights = np.linalg.solve(kernel, scores)
        return cls(nodes, scales, weights, basis.astype(np.float32), mean.astype(np.float32))

    @cached_property
    def _places(self) -> Floats:
        """The nodes in units of the scales, with a row for each label."""
        return np.ascontiguousarray((coordinates(self.nodes) / self.scales).T)

    @cached_property
    def _weights_by_component(self) -> Floats:
        return np.ascontiguousarray(self.weights.T)

    def _offsets(self, labels: Floats) -> tuple[Floats, Floats]:
        """From each node: by label, and as a distance."""
        offsets = (coordinates(labels) / self.scales)[..., None] - self._places
        return offsets, np.sqrt(np.einsum("...ln,...ln->...n", offsets, offsets))

    def coefficients(self, labels: Floats) -> Floats:
        """For one star's labels: the coefficients, then their derivatives by each label."""
        offsets, r = self._offsets(labels)
        slope = (1 + r) * np.exp(-r) / -3 * offsets
        values = inner_products(np.vstack([_matern(r), slope]), self._weights_by_component)
        values[1:] /= self.scales[:, None]
        values[1] *= -TEFF_PIVOT / labels[0] ** 2
        return values.astype(np.float32)

    def __call__(self, labels: Floats) -> Floats:
        scores = _matern(self._offsets(labels)[1]) @ self.weights
        return np.asarray(self.mean + scores.astype(np.float32) @ self.basis)


def principal_components(rows: Floats, count: int) -> tuple[Floats, Floats]:
    """Scores and orthonormal basis, through the Gram matrix: pixels outnumber rows."""
    rows = rows.astype(float)
    variances, vectors = np.linalg.eigh(rows @ rows.T)
    keep = np.flatnonzero(variances > 1e-12 * variances[-1])[::-1][:count]
    sizes = np.sqrt(variances[keep])
    return vectors[:, keep] * sizes, (vectors[:, keep] / sizes).T @ rows


def best_scales(nodes: Floats, spectra: Floats) -> Floats:
    """The kernel's length scales that give the least leave-one-out error."""
    from scipy.optimize import minimize

    scores, _ = principal_components(spectra - spectra.mean(axis=0), 40)
    spans = np.ptp(coordinates(nodes), axis=0)

    def error(logs: Floats) -> float:
        kernel = covariance(nodes, nodes, spans * np.exp(logs)) + JITTER * np.eye(len(nodes))
        inverse = np.linalg.inv(kernel)
        misses = np.linalg.norm(inverse @ scores, axis=1) / np.diag(inverse)
        return float(np.log(misses.mean()))

    options = {"eps": 0.02, "maxiter": 8}
    fit = minimize(error, np.zeros(len(spans)), bounds=[(-2, 2.5)] * len(spans), options=options)
    return np.asarray(spans * np.exp(fit.x))
