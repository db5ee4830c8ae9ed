"""The syntheses behind the low-resolution model."""

import numpy as np
import pandas as pd

from fibrecat.analysis.rv.model import BASE_SIGMA_KMS, HIGH, LOW
from fibrecat.analysis.star import Star
from fibrecat.analysis.synthesis.atmospheres import AtmosphereGrid
from fibrecat.analysis.synthesis.grid import Workshop, smoothed, spread
from fibrecat.analysis.synthesis.sme import Synthesiser
from fibrecat.core.arrays import Floats
from fibrecat.core.wavelengths import velocity_grid

FINE_GRID = velocity_grid(3450, 5700, step_kms=3.0)
EVERY = 10
WAVELENGTH = FINE_GRID[::EVERY]
LINE_RICH = (Star(4000, 1.0, 0.3, 2.0), Star(5500, 2.0, 0.5, 2.0))


def training_stars(count: int, seed: int = 0) -> list[Star]:
    """Even in 1/Teff, because cool stars' spectra change fastest."""
    points = spread(np.r_[1 / LOW[0], LOW[1:]], np.r_[1 / HIGH[0], HIGH[1:]], count, seed)
    return [Star.typical(1 / inverse, logg, feh) for inverse, logg, feh in points]


def make_synthesiser(atmospheres: AtmosphereGrid, lines: pd.DataFrame) -> Synthesiser:
    return Synthesiser(atmospheres, lines, [FINE_GRID], 2e-3).pruned(LINE_RICH, threshold=0.1)


def log_flux(workshop: Workshop, synthesiser: Synthesiser, stars: list[Star]) -> Floats:
    """Each star's spectrum, with a mean of zero."""
    flux, _ = workshop.synthesise(synthesiser, stars)
    logs = np.log(smoothed(flux, FINE_GRID, BASE_SIGMA_KMS, EVERY))
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))
