"""The low-resolution model, and templates made from it at an instrument's resolution."""

from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from scipy import sparse

from fibrecat.analysis import modelfile
from fibrecat.analysis.emulator import Emulator
from fibrecat.core import virus
from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import C_KMS, FWHM_PER_SIGMA, resolution_sigma_kms

BASE_SIGMA_KMS = 30.0
COMPONENTS = 48
UNCHECKED = 0.08  # the model error where no real star has tested it
LOW = np.array([3900.0, 0.5, -3.3])
HIGH = np.array([7800.0, 5.1, 0.6])
PIXELS_PER_FWHM = 2.7  # typical of survey spectra; the guess when no resolving power is stated


@dataclass(frozen=True)
class LineSpread:
    """A Gaussian of constant resolving power or, with `fwhm`, of constant width in Å."""

    resolving_power: float = 0.0
    fwhm: float = 0.0

    @classmethod
    def of(cls, spectrum: Spectrum) -> "LineSpread":
        """Rounded to 2%, so that spectra share templates. The fit takes up the rest."""
        power = spectrum.resolving_power
        if power is None:
            power = 1 / (PIXELS_PER_FWHM * np.median(np.diff(np.log(spectrum.wavelength))))
        power = float(np.exp(np.round(np.log(np.clip(power, 150, 4000)) * 50) / 50))
        if spectrum.instrument == virus.NAME:
            return cls(fwhm=virus.QUOTED_AT / power)
        return cls(power)

    def sigma_kms(self, wavelength: Floats) -> Floats:
        if self.fwhm:
            return self.fwhm / FWHM_PER_SIGMA / wavelength * C_KMS
        return np.full(len(wavelength), resolution_sigma_kms(self.resolving_power))


@dataclass(frozen=True, eq=False)
class LowResolutionModel:
    """Syntheses at `nodes` (Teff, log g, [Fe/H]), and what real stars say about their faults.

    The last four arrays are in log flux, at the resolution `library_sigma` of those stars:
    the `correction` at each node, the `patterns` in which stars most often differ from the
    corrected model (each one standard deviation strong), a sample of what then remains, and the
    mean and patterns of stars too `hot` for the syntheses.
    """

    wavelength: Floats
    nodes: Floats
    log_flux: Floats
    scales: Floats
    library_sigma: Floats
    correction: Floats
    patterns: Floats
    leftovers: Floats
    hot: Floats
    _templates: dict[LineSpread, "Templates"] = field(default_factory=dict, init=False)

    @classmethod
    def uncorrected(
        cls, wavelength: Floats, nodes: Floats, log_flux: Floats, scales: Floats
    ) -> "LowResolutionModel":
        nothing = np.zeros((0, len(wavelength)))
        arrays = 0 * wavelength, 0 * log_flux, nothing, nothing, nothing
        return cls(wavelength, nodes, log_flux, scales, *arrays)

    @cached_property
    def synthetic(self) -> "LowResolutionModel":
        """This model without what it has learnt from real stars."""
        return self.uncorrected(self.wavelength, self.nodes, self.log_flux, self.scales)

    def arrays(self) -> dict[str, Floats]:
        """For the model file."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.init}

    def templates(self, spread: LineSpread) -> "Templates":
        if spread not in self._templates:
            self._templates[spread] = self._blurred(spread)
        return self._templates[spread]

    def _blurred(self, spread: LineSpread) -> "Templates":
        sigma = spread.sigma_kms(self.wavelength)
        step = C_KMS * np.log(self.wavelength[1] / self.wavelength[0])
        every = max(1, int(sigma.min() / step / 2))
        blur, blur_rest = (
            _gaussian_matrix(np.sqrt(np.maximum(sigma**2 - done**2, 1)) / step, every)
            for done in (BASE_SIGMA_KMS, self.library_sigma)
        )
        log_flux = np.log(np.exp(self.log_flux) @ blur)
        log_flux += self.correction.astype(np.float32) @ blur_rest
        leftovers = self.leftovers.astype(np.float32) @ blur_rest
        checked = (self.leftovers[:, ::every] != 0).any(axis=0)
        scatter = np.sqrt((leftovers**2).sum(axis=0) / max(len(leftovers), 1))
        error = np.where(checked, scatter, UNCHECKED)
        templates = Templates(
            self.wavelength[::every],
            sigma[::every],
            Emulator.train(self.nodes, log_flux, self.scales, COMPONENTS),
            (self.patterns @ blur_rest).astype(np.float32),
            error.astype(np.float32),
        )
        if not len(self.hot):
            return templates
        mean, *patterns = self.hot.astype(np.float32) @ blur_rest
        constant = Emulator(self.nodes[:1], self.scales, np.zeros((1, 1)), 0 * mean[None], mean)
        hot = replace(templates, emulator=constant, patterns=np.array(patterns))
        return replace(templates, hot=hot)


@dataclass(frozen=True, eq=False)
class Templates:
    """Log flux at one resolution, on a velocity grid. `error` is the model's own, per pixel.

    `hot` describes A and B stars, by patterns alone.
    """

    wavelength: Floats
    sigma_kms: Floats
    emulator: Emulator
    patterns: Floats
    error: Floats
    hot: "Templates | None" = None

    @cached_property
    def step_kms(self) -> float:
        return float(C_KMS * np.log(self.wavelength[1] / self.wavelength[0]))

    def position(self, wavelength: Floats) -> Floats:
        """In pixels of the grid."""
        return np.asarray(np.log(wavelength / self.wavelength[0]) * (C_KMS / self.step_kms))


def _gaussian_matrix(sigma: Floats, every: int) -> sparse.csr_array:
    """Rows times this are blurred by `sigma` pixels, which may vary, and thinned."""
    centres, reach = np.arange(0, len(sigma), every), int(4 * sigma.max()) + 1
    offsets = np.arange(-reach, reach + 1)[:, None]
    weights = np.exp(-0.5 * (offsets / sigma[centres]) ** 2)
    rows = np.clip(centres + offsets, 0, len(sigma) - 1)
    columns = np.broadcast_to(np.arange(len(centres)), rows.shape)
    values = (weights / weights.sum(axis=0)).astype(np.float32)
    return sparse.csr_array((values.ravel(), (rows.ravel(), columns.ravel())))


@cache
def load_model(path: Path = modelfile.LOW_RESOLUTION) -> LowResolutionModel:
    return LowResolutionModel(**modelfile.read_arrays(path))
