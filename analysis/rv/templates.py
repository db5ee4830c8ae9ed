"""The model at one instrument's resolution."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from fibrecat.analysis.compiling import combinations
from fibrecat.analysis.rv.network import Network, features_and_slopes
from fibrecat.core import virus
from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import C_KMS, FWHM_PER_SIGMA, resolution_sigma_kms

DARKEST = 0.01  # of a template, where interpolation could take it below zero
PIXELS_PER_FWHM = 2.7  # typical of survey spectra; the guess when no resolving power is stated
RESOLVING_POWERS = (150.0, 4000.0)
BIN_KMS = 150.0  # sharper spectra are summed into such bins, whose errors stay independent
LOG_STEP = 0.04  # between the resolving powers that get templates; the fit takes up the rest
STEPS = np.rint(np.log(np.divide(RESOLVING_POWERS, virus.RESOLVING_POWER)) / LOG_STEP).tolist()


def stated_power(spectrum: Spectrum) -> float:
    """The resolving power, or a guess from the pixels."""
    if spectrum.resolving_power is not None:
        return spectrum.resolving_power
    steps = np.diff(np.log(spectrum.wavelength))
    return float(1 / (PIXELS_PER_FWHM * np.median(steps))) if len(steps) else RESOLVING_POWERS[0]


@dataclass(frozen=True)
class LineSpread:
    """A Gaussian of constant resolving power or, with `fwhm`, of constant width in Å."""

    resolving_power: float = 0.0
    fwhm: float = 0.0

    @classmethod
    def of(cls, spectrum: Spectrum, blur: float = 1.0) -> LineSpread:
        """The spectrum's own, or `blur` times as wide. Rounded, so that spectra share templates."""
        power = stated_power(spectrum)
        if power > RESOLVING_POWERS[1]:
            sigma = math.hypot(resolution_sigma_kms(power), BIN_KMS / math.sqrt(12))
            power = C_KMS / FWHM_PER_SIGMA / sigma
        steps = round(math.log(power / blur / virus.RESOLVING_POWER) / LOG_STEP)
        power = virus.RESOLVING_POWER * math.exp(LOG_STEP * min(max(steps, STEPS[0]), STEPS[1]))
        if spectrum.instrument == virus.NAME:
            return cls(fwhm=virus.QUOTED_AT / power)
        return cls(power)

    def sigma_kms(self, wavelength: Floats) -> Floats:
        if self.fwhm:
            return self.fwhm / FWHM_PER_SIGMA / wavelength * C_KMS
        return np.full(len(wavelength), resolution_sigma_kms(self.resolving_power))


VIRUS = LineSpread(fwhm=virus.QUOTED_AT / virus.RESOLVING_POWER)


@dataclass(frozen=True, eq=False)
class Templates:
    """Spectra on a velocity grid.

    `patterns` are the commonest ways in which real stars differ from `lines`. `variances` are what
    then remains for each of the model's kinds of star. Both are shares of the flux.
    """

    wavelength: Floats
    sigma_kms: Floats
    network: Network
    mixing: Floats  # from the features to the rows of the basis
    basis: Floats
    colours: tuple[Floats, Floats]  # coefficients for each feature, and their curves
    patterns: Floats
    variances: Floats

    @cached_property
    def step_kms(self) -> float:
        return float(C_KMS * np.log(self.wavelength[1] / self.wavelength[0]))

    @cached_property
    def typical_sigma_kms(self) -> float:
        return float(np.median(self.sigma_kms))

    def position(self, wavelength: Floats) -> Floats:
        """In pixels of the grid."""
        return np.asarray(np.log(wavelength / self.wavelength[0]) * (C_KMS / self.step_kms))

    def lines(self, labels: Floats) -> Floats:
        """Flux over a smooth curve."""
        return self.network(labels) @ self.mixing @ self.basis

    def lines_and_slopes(self, values: Floats) -> Floats:
        """At the labels that begin `values`: the lines, then their derivatives by each label."""
        features = features_and_slopes(values, *self.network)
        return combinations(combinations(features, self.mixing), self.basis)

    def flux(self, labels: Floats) -> Floats:
        """Per unit wavelength, on an arbitrary scale."""
        features, (coefficients, curves) = self.network(labels), self.colours
        colour = np.exp(features @ coefficients @ curves)
        return np.asarray(np.maximum(features @ self.mixing @ self.basis, DARKEST) * colour)


def gaussian_matrix(sigma: Floats, every: int = 1) -> sparse.csr_array:
    """Rows times this are blurred by `sigma` pixels, which may vary, and thinned."""
    centres, reach = np.arange(0, len(sigma), every), int(4 * sigma.max()) + 1
    offsets = np.arange(-reach, reach + 1)[:, None]
    weights = np.exp(-0.5 * (offsets / sigma[centres]) ** 2)
    rows = np.clip(centres + offsets, 0, len(sigma) - 1)
    columns = np.broadcast_to(np.arange(len(centres)), rows.shape)
    values = (weights / weights.sum(axis=0)).astype(np.float32)
    return sparse.csr_array((values.ravel(), (rows.ravel(), columns.ravel())))
