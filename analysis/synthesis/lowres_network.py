"""Training the low-resolution model's network, by Adam (Kingma & Ba 2015)."""

import numpy as np
from scipy.special import expit

from fibrecat.analysis.emulator import principal_components
from fibrecat.analysis.rv.network import Network, inputs
from fibrecat.core.arrays import Floats

UNITS, LAYERS = 127, 3
EPOCHS, BATCH = 12_000, 128
RATE, WARM_UP, DECAY = 0.008, 200, 0.008
MOMENTUM, MEMORY = 0.9, 0.99
GAIN = 10.0  # brings the rms of the spectra's differences to about 1
NEGLIGIBLE = 0.003  # rms miss: beyond it, the loss grows only in proportion
RIDGE = 1e-8


def trained(labels: Floats, spectra: Floats) -> Network:
    """A network in whose features these spectra are as nearly linear as it can make them."""
    rng = np.random.default_rng(0)
    scores, _ = principal_components(spectra - spectra.mean(axis=0), UNITS)
    given = np.array([inputs(row)[0] for row in labels])
    wanted = (scores * GAIN / np.sqrt(spectra.shape[1])).astype(np.float32)
    sizes = [given.shape[1], *[UNITS] * LAYERS]
    weights = [rng.normal(0, size**-0.5, (size, UNITS)).astype(np.float32) for size in sizes[:-1]]
    weights.append(np.zeros((UNITS, wanted.shape[1]), np.float32))
    biases = [np.zeros(weight.shape[1], np.float32) for weight in weights]
    parameters = weights + biases
    means, squares = ([0 * parameter for parameter in parameters] for _ in range(2))
    steps = EPOCHS * len(labels) // BATCH
    for step in range(steps):
        rows = rng.integers(len(labels), size=BATCH)
        gradients = _gradients(weights, biases, given[rows], wanted[rows])
        rate = RATE * min((step + 1) / WARM_UP, 1) * (1 - step / steps)
        for parameter, gradient, mean, square in zip(
            parameters, gradients, means, squares, strict=True
        ):
            mean += (1 - MOMENTUM) * (gradient - mean)
            square += (1 - MEMORY) * (gradient**2 + 1e-16 - square)
            parameter -= rate * (mean / np.sqrt(square) + DECAY * parameter)
    return Network(weights[0], np.array(weights[1:-1]), np.array(biases[:-1]))


def _gradients(
    weights: list[Floats], biases: list[Floats], given: Floats, wanted: Floats
) -> list[Floats]:
    """Of the loss by the weights and then by the biases, by back-propagation."""
    units, slopes = [given], [np.ones_like(given)]
    for weight, bias in zip(weights[:-1], biases, strict=False):
        gate = expit(total := units[-1] @ weight + bias)
        units.append(total * gate)
        slopes.append(gate + units[-1] * (1 - gate))
    miss = units[-1] @ weights[-1] + biases[-1] - wanted
    miss /= len(miss) * np.sqrt((miss**2).sum(axis=1, keepdims=True) + (GAIN * NEGLIGIBLE) ** 2)
    by_weight: list[Floats] = []
    by_bias: list[Floats] = []
    for weight, unit, slope in zip(weights[::-1], units[::-1], slopes[::-1], strict=True):
        by_weight.append(unit.T @ miss)
        by_bias.append(miss.sum(axis=0))
        miss = miss @ weight.T * slope
    return by_weight[::-1] + by_bias[::-1]


def basis_for(features: Floats, values: Floats) -> Floats:
    """What to multiply the features by to get the values, with little say for the worst rows."""
    features, weight = features.astype(float), np.ones(len(features))
    for _ in range(3):
        weighted = features.T * weight / weight.sum()
        basis = np.linalg.solve(
            weighted @ features + RIDGE * np.eye(len(weighted)), weighted @ values
        )
        misses = (features @ basis - values).std(axis=1)
        weight = 1 / (misses + np.median(misses) + 1e-9)
    return np.asarray(basis, np.float32)
