"""Where the high-resolution model misses real stars, so that fits can trust those pixels less."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from fibrecat.analysis.uves.default import LIKENESS, line_strength
from fibrecat.analysis.uves.fit import fit_spectrum
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.core.settings import UvesSettings
from fibrecat.core.spectrum import Spectrum

SAME_STAR = 0.15  # in units of LIKENESS
NOISE_VARIANCES = 2  # so many are taken off a squared residual, to leave only the model's part
LARGEST_EXCESS, WIDENING_PIXELS = 0.5, 3


def with_misfits(model: HighResolutionModel, examples: Sequence[Spectrum]) -> HighResolutionModel:
    """The examples need no reference values: their residuals are those of their own best fits."""
    labels, misfits = [], []
    for spectrum in examples:
        if (fit := fit_spectrum(spectrum, model, UvesSettings())) is None:
            continue
        observed, continuum = fit.problem.observed, fit.problem.continuum_for(fit.state)
        residual = observed.flux / np.maximum(continuum, 0.1) - fit.state.flux
        excess = residual**2 - NOISE_VARIANCES / np.maximum(observed.ivar, 1e-9)
        excess /= line_strength(fit.state.flux)
        widened = maximum_filter1d(excess.clip(0, LARGEST_EXCESS), WIDENING_PIXELS)
        misfits.append(np.where(observed.ivar > 0, widened, np.nan))
        labels.append([fit.state[name] for name in LIKENESS])
    if not labels:
        return model
    places, squares = np.array(labels), np.array(misfits)
    distance = np.linalg.norm((places[:, None] - places) / list(LIKENESS.values()), axis=2)
    # Spectra of one star are averaged. A pixel that it lacks is filled from the most similar stars.
    first = np.flatnonzero(~np.tril(distance < SAME_STAR, -1).any(axis=1))
    weight, seen = (1 + (distance[first] / SAME_STAR) ** 2) ** -3, np.isfinite(squares)
    merged = weight @ np.nan_to_num(squares) / (weight @ seen + 1e-30)
    return replace(model, misfit_labels=places[first], misfits=merged.astype(np.float32))
