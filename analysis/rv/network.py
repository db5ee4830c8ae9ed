"""A small neural network from labels to features, in which spectra are linear.

With five labels it interpolates the syntheses two or three times as well as a Gaussian process.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from fibrecat.analysis.compiling import combinations
from fibrecat.analysis.rv.labels import HIGH, LOW, TEFF
from fibrecat.core.arrays import Floats

SPAN = 1.7  # inputs run from −SPAN to SPAN, which gives them about unit variance
ONE, LARGEST_EXPONENT = np.float32(1), np.float32(50)


class Network(NamedTuple):
    """The weights of the `first` layer (input, unit) and of the `later` ones, and all `biases`."""

    first: Floats
    later: Floats
    biases: Floats

    def __call__(self, labels: Floats) -> Floats:
        """For labels (..., LABELS): each unit of the last layer, and then 1."""
        rows = np.array(labels, float).reshape(-1, len(LOW))
        units = np.array([inputs(row)[0] for row in rows], np.float32).reshape(rows.shape)
        for weights, bias in zip([self.first, *self.later], self.biases, strict=True):
            total = units @ weights + bias
            units = total / (1 + np.exp(np.minimum(-total, LARGEST_EXPONENT)))
        features = np.column_stack([units, np.ones(len(units), np.float32)])
        return features.reshape(*labels.shape[:-1], self.biases.shape[1] + 1)


@njit(cache=True)
def inputs(labels: Floats) -> Floats:
    """The labels as the network takes them, then their derivatives by each.

    Teff goes in as its inverse, in which spectra change more evenly.
    """
    rows = np.zeros((len(LOW) + 1, len(LOW)), np.float32)
    for k in range(len(LOW)):
        value, low, high, slope = labels[k], LOW[k], HIGH[k], 1.0
        if k == TEFF:
            value, low, high, slope = 1 / value, 1 / low, 1 / high, -1 / value**2
        rows[0, k] = SPAN * (2 * (value - low) / (high - low) - 1)
        rows[k + 1, k] = SPAN * 2 * slope / (high - low)
    return rows


@njit(cache=True, fastmath=True, error_model="numpy")
def features_and_slopes(labels: Floats, first: Floats, later: Floats, biases: Floats) -> Floats:
    """The features, then their derivatives by each label. A unit gives u / (1 + exp(−u))."""
    units = inputs(labels)
    for layer in range(len(biases)):
        units = combinations(units, later[layer - 1] if layer else first)
        gains = np.empty(units.shape[1], np.float32)
        for j in range(len(gains)):
            total = units[0, j] + biases[layer, j]
            gate = ONE / (ONE + np.exp(min(-total, LARGEST_EXPONENT)))
            units[0, j], gains[j] = total * gate, gate * (ONE + total * (ONE - gate))
        for k in range(1, len(units)):
            for j in range(len(gains)):
                units[k, j] *= gains[j]
    features = np.zeros((len(units), units.shape[1] + 1), np.float32)
    for k in range(len(units)):
        for j in range(units.shape[1]):
            features[k, j] = units[k, j]
    features[0, -1] = 1
    return features
