"""The flux from a plane-parallel atmosphere in LTE, and how it responds to opacity.

SME gives the same flux, but takes ten times as long and cannot say what each line contributes.
"""

import numpy as np

from fibrecat.analysis.synthesis.gas import Gas
from fibrecat.analysis.synthesis.sme import MU, MU_WEIGHTS
from fibrecat.core.arrays import Floats

SECOND_RADIATION_CONSTANT = 1.438777e8  # hc/k in Å K
ANGLES = list(zip(MU.astype(np.float32), MU_WEIGHTS.astype(np.float32), strict=True))


def planck(gas: Gas, wavelength: Floats) -> Floats:
    """The source function by depth and wavelength, less a factor that depends on wavelength."""
    exponent = np.outer(1 / gas.temperature, SECOND_RADIATION_CONSTANT / wavelength)
    return np.asarray(1 / (np.exp(exponent.astype(np.float32)) - 1))


def emergent(gas: Gas, opacity: Floats, source: Floats) -> Floats:
    """F = S(0) + ∫ 2E₃(τ) dS, with E₃ summed over angles. Depth is the first axis."""
    middle = _between_layers(gas, opacity)
    escaping = sum(weight * np.exp(-np.minimum(middle / mu, 50)) for mu, weight in ANGLES)
    return np.asarray(source[0] + (escaping * np.diff(source, axis=0)).sum(axis=0))


def response(gas: Gas, opacity: Floats, source: Floats) -> Floats:
    """The derivative of `emergent` by the opacity at each depth."""
    middle = _between_layers(gas, opacity)
    by_tau = sum(-weight / mu * np.exp(-np.minimum(middle / mu, 50)) for mu, weight in ANGLES)
    beneath = np.cumsum((by_tau * np.diff(source, axis=0))[::-1], axis=0)[::-1]
    column = gas.column_mass * np.gradient(np.log(gas.column_mass))
    return np.asarray(np.vstack([beneath, 0 * source[:1]]) * column[:, None], np.float32)


def _between_layers(gas: Gas, opacity: Floats) -> Floats:
    """Optical depth half-way between layers. Simpson's rule in log m suits a power law."""
    mass = gas.column_mass.astype(np.float32)[:, None]
    growth = opacity * mass
    upper, lower = growth[:-1], growth[1:]
    steps = (upper + 4 * np.sqrt(upper * lower) + lower) * (np.diff(np.log(mass), axis=0) / 6)
    tau = np.cumsum(np.vstack([growth[:1], steps]), axis=0)
    return np.asarray(np.sqrt(tau[:-1] * tau[1:]))
