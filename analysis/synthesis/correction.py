"""Learning from a library of real stars how the low-resolution syntheses go wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fibrecat.analysis.emulator import covariance, principal_components
from fibrecat.analysis.rv.batch import Batch
from fibrecat.analysis.rv.model import HIGH, LOW, LineSpread, LowResolutionModel
from fibrecat.analysis.rv.solver import BLUE, VELOCITY, WIDTH, Solver
from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.spectrum import Spectrum

SCALES = np.array([0.35, 4.5, 2.2])  # over which the correction varies: in 5000 K/Teff, log g, dex
NOISE = 0.3  # variance of one star's peculiarities, against that of the correction
PATTERNS, LEFTOVERS = 3, 120
HOT, HOT_PATTERNS = 8200.0, 5
ASSUMED_SNR = 100
LABEL_ERRORS = np.array([1.0, 0.001, 0.001])


@dataclass(frozen=True)
class Library:
    """Spectra near rest, on one grid in air, of stars whose labels are known."""

    wavelength: Floats
    flux: Floats
    labels: Floats
    fwhm: float
    precise: pd.DataFrame | None = None

    def where(self, keep: Mask) -> "Library":
        return replace(self, flux=self.flux[keep], labels=self.labels[keep])

    def spectra(self) -> Sequence[Spectrum]:
        flux = np.where(self.flux > 0, self.flux, np.nan)
        errors = np.sqrt(flux * np.nanmedian(flux, axis=1, keepdims=True)) / ASSUMED_SNR
        return [Spectrum("", self.wavelength, *pair) for pair in zip(flux, errors, strict=True)]


def corrected(model: LowResolutionModel, library: Library) -> LowResolutionModel:
    """A Gaussian process through the stars' residuals, which fades where there are no stars."""
    hot = _hot_stars(model, library.where(library.labels[:, 0] > HOT))
    inside = (library.labels >= LOW - [0, 0.3, 0]) & (library.labels <= HIGH)
    library = library.where(inside.all(axis=1))
    labels = library.labels.clip(LOW, HIGH)
    spread = LineSpread(fwhm=library.fwhm)
    model = replace(model, library_sigma=spread.sigma_kms(model.wavelength))
    residuals = _residuals(model, library, labels, spread)

    # Peculiar and mislabelled stars are those that the others predict badly.
    kernel, noise = covariance(labels, labels, SCALES), np.full(len(labels), NOISE)
    for _ in range(3):
        inverse = np.linalg.inv(kernel + np.diag(noise))
        left_out = inverse @ residuals / np.diag(inverse)[:, None]
        size = left_out.std(axis=1)
        typical = np.exp(kernel**8 @ np.log(size) / (kernel**8).sum(axis=1))
        noise = NOISE * np.maximum(size / typical, 0.8) ** 2
    correction = covariance(model.nodes, labels, SCALES) @ inverse @ residuals

    left_out *= np.minimum(1.5 * np.median(size) / size, 1)[:, None]
    scores, basis = principal_components(left_out, PATTERNS)
    leftovers = (left_out - scores @ basis)[:: max(1, len(labels) // LEFTOVERS)]
    return replace(
        model,
        hot=hot,
        correction=correction.astype(np.float16),
        patterns=(scores.std(axis=0)[:, None] * basis).astype(np.float32),
        leftovers=leftovers.astype(np.float16),
    )


def _hot_stars(model: LowResolutionModel, library: Library) -> Floats:
    """B stars look much like the most metal-poor ones, unless they have a model of their own."""
    flux = library.flux[(library.flux > 0).mean(axis=1) > 0.95]
    if len(flux) <= 2 * HOT_PATTERNS:
        return model.hot
    grid = library.wavelength
    logs = np.log([np.interp(model.wavelength, grid[row > 0], row[row > 0]) for row in flux])
    smooth = np.polynomial.legendre.legvander(np.linspace(-1, 1, logs.shape[1]), 5)
    logs -= (smooth @ np.linalg.lstsq(smooth, logs.T)[0]).T
    scores, basis = principal_components(logs - logs.mean(axis=0), HOT_PATTERNS)
    return np.vstack([logs.mean(axis=0), scores.std(axis=0)[:, None] * basis]).astype(np.float32)


def _residuals(
    model: LowResolutionModel, library: Library, labels: Floats, spread: LineSpread
) -> Floats:
    """Log of each star over the model at its labels, in its rest frame on the model's grid."""
    templates = model.templates(spread)
    batch = Batch.of(library.spectra(), templates)
    solver = Solver(batch, templates, labels, LABEL_ERRORS)
    solver.precision[[WIDTH, BLUE]] = 1e6
    solution = solver.solve(labels, np.zeros(len(labels)))
    residuals = []
    for i, (start, stop) in enumerate(solver.spans):
        seen = start + np.flatnonzero(solution.model[start:stop] > 0)
        ratio = (batch.flux[seen] / solution.model[seen]).clip(0.2, 5)
        rest = batch.position[seen] - solution.parameters[i, VELOCITY] / templates.step_kms
        logs = _without_shifts(np.log(ratio), np.gradient(np.log(solution.model[seen])))
        residuals.append(np.interp(templates.position(model.wavelength), rest, logs, 0, 0))
    return np.array(residuals)


def _without_shifts(residual: Floats, slope: Floats) -> Floats:
    """Take out what a smooth error in the library's own wavelength scale would explain."""
    shifts = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(slope)), 6) * slope[:, None]
    return np.asarray(residual - shifts @ np.linalg.lstsq(shifts, residual)[0])
