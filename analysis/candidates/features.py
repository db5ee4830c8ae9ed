"""From spectra to the few numbers that the map is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from fibrecat.analysis.candidates.blurring import (
    VIRUS_PIXEL,
    blur_to_virus,
    blurred,
    pixel_angstrom,
)
from fibrecat.analysis.emulator import principal_components
from fibrecat.analysis.rv.labels import completed
from fibrecat.analysis.rv.model import LowResolutionModel
from fibrecat.analysis.rv.templates import VIRUS
from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.continuum import boosted_median, filled, well_covered
from fibrecat.core.settings import CandidatesSettings
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import C_KMS

WINDOW = np.arange(3640.0, 5341.0, 2.0)
MIN_COVERED = 0.9
SMOOTHING = 75  # pixels
MODEL_COMPONENTS, PAPER_COMPONENTS = 7, 50
MISMATCH = 0.03  # per pixel; it gives spectra above S/N 30 the same weights
USUAL = product(np.geomspace(4000, 7500, 14), (1.5, 3.0, 4.5), (-2.5, -1.5, -0.7, 0.1), [np.nan])
CARBON_RICH = product((4500, 5000, 5500), (1.5, 3.0), [-2.5], (1.5, 2.2))
STARS = pd.DataFrame([*USUAL, *CARBON_RICH], columns=["teff", "logg", "feh", "c_fe"])


@dataclass(frozen=True)
class RestFrame:
    """Normalised spectra on WINDOW. `mapped` says which cover enough of it."""

    flux: Floats
    weight: Floats
    mapped: Mask


@dataclass(frozen=True)
class Basis:
    mean: Floats
    vectors: Floats

    @classmethod
    def of(cls, flux: Floats, count: int) -> Basis:
        mean = flux.mean(axis=0)
        return cls(mean, principal_components(flux - mean, count)[1].astype(np.float32))

    def project(self, spectra: RestFrame) -> Floats:
        """Weighted least squares, which noise scatters but does not bias."""
        size = len(self.vectors)
        weight = spectra.weight / (spectra.weight.mean(axis=1, keepdims=True) + 1e-20)
        pairs = (self.vectors[:, None] * self.vectors).reshape(size * size, -1)
        matrix = (weight @ pairs.T).reshape(-1, size, size) + 1e-4 * np.eye(size)
        overlap = (weight * (spectra.flux - self.mean)) @ self.vectors.T
        return np.asarray(np.linalg.solve(matrix, overlap[..., None])[..., 0], np.float32)


def model_basis(model: LowResolutionModel) -> Basis:
    """The ways in which stars differ. Learnt from the data, they would include the noise's."""
    templates = model.templates(VIRUS)
    stars = templates.flux(completed(STARS))
    flux = np.array([np.interp(WINDOW, templates.wavelength, star) for star in stars])
    normalised = np.asarray(flux / _smooth(flux, np.ones_like(flux)), np.float32)
    return Basis.of(normalised, MODEL_COMPONENTS)


def _smooth(flux: Floats, seen: Floats) -> Floats:
    """A running mean, which unlike a high percentile does not rise with the noise."""

    def triangle(values: Floats) -> Floats:
        once = uniform_filter1d(values, SMOOTHING, mode="constant")
        return np.asarray(uniform_filter1d(once, SMOOTHING, mode="constant"))

    return triangle(flux * seen) / np.maximum(triangle(seen), 1e-3)


def rest_frame(
    spectra: Sequence[Spectrum], shifts: Floats, settings: CandidatesSettings
) -> RestFrame:
    flux, error = np.zeros((2, len(spectra), len(WINDOW)), np.float32)
    gaps = np.zeros(len(spectra))
    as_paper = settings.normalisation == "boosted_median"
    for i, (spectrum, shift) in enumerate(zip(spectra, shifts, strict=True)):
        wavelength, observed = spectrum.wavelength, WINDOW * (1 + shift / C_KMS)
        values, errors = _at_virus_resolution(spectrum)
        if settings.needs_coverage:
            keep = well_covered(values, spectrum.coverage)
            gaps[i] = (np.interp(observed, wavelength, keep, 0, 0) < 0.5).sum()
            if as_paper:
                values = filled(wavelength, values, keep)
                values = values / np.maximum(boosted_median(wavelength, values), 1e-30)
        flux[i] = np.interp(observed, wavelength, values)
        error[i] = np.interp(observed, wavelength, errors, np.nan, np.nan)
    # Interpolation spoils both neighbours of a bad pixel, but a lone one leaves no real gap.
    seen = np.isfinite(flux + error)
    mapped = (seen | np.roll(seen, 1, axis=1)).mean(axis=1) >= MIN_COVERED
    if settings.max_low_coverage_pixels is not None:
        mapped &= gaps <= settings.max_low_coverage_pixels
    if as_paper:
        return RestFrame(np.nan_to_num(flux, nan=1).clip(-5, 5), np.ones_like(flux), mapped)
    flux[~seen], error[~seen] = 0, np.inf
    scale = np.abs(flux).mean(axis=1, keepdims=True) + 1e-30
    flux /= scale
    error /= scale
    level = np.maximum(_smooth(flux, seen.astype(np.float32)), 1e-3)
    seen &= flux < 2 * level + 5 * error  # cosmic rays
    level = np.maximum(_smooth(flux, seen.astype(np.float32)), 1e-3)
    return RestFrame(flux / level, seen / ((error / level) ** 2 + MISMATCH**2), mapped)


def _at_virus_resolution(spectrum: Spectrum) -> tuple[Floats, Floats]:
    """Or else each instrument would get an island of its own."""
    if not (fwhm := blur_to_virus(spectrum.resolving_power)):
        return spectrum.flux, spectrum.flux_err
    error = spectrum.flux_err * np.sqrt(pixel_angstrom(spectrum.wavelength) / VIRUS_PIXEL)
    return blurred(spectrum.wavelength, spectrum.flux, spectrum.good, fwhm), error
