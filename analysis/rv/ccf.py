"""The method of Hawkins et al. (2021, section 3.1): cross-correlation with the best template."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import correlate, find_peaks

from fibrecat.analysis.result import barycentric
from fibrecat.analysis.rv.drawing import packed
from fibrecat.analysis.rv.flags import MIN_PIXELS, common_flags
from fibrecat.analysis.rv.labels import LABELS, completed
from fibrecat.analysis.rv.model import LowResolutionModel
from fibrecat.analysis.rv.parameters import CONTINUUM_TERMS, FIRST_PATTERN, SHIFT
from fibrecat.analysis.rv.pixels import Pixels
from fibrecat.analysis.rv.result import Result
from fibrecat.analysis.rv.templates import LineSpread, Templates
from fibrecat.core.arrays import Floats
from fibrecat.core.continuum import boosted_median, filled, well_covered
from fibrecat.core.flags import Flag
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import C_KMS, velocity_grid

STARS = product(range(4000, 7001, 250), np.arange(0.5, 5.1, 0.5), np.arange(-2, 0.6, 0.5))
GRID = completed(dict(zip(("teff", "logg", "feh"), np.transpose([*STARS]), strict=True)))
WINDOW = (3500.0, 5500.0)
REACH_KMS = 1000
STEP_KMS = 10  # a twelfth of a VIRUS pixel
FINE = velocity_grid(*WINDOW, step_kms=STEP_KMS)
SECOND_PEAK = 0.5  # of the highest


def cross_correlate(spectra: Sequence[Spectrum], model: LowResolutionModel) -> list[Result]:
    """The paper's templates know nothing of real stars, and so neither do these."""
    return [_measure(s, model.synthetic.templates(LineSpread.of(s))) for s in spectra]


@cache
def _normalised(templates: Templates) -> tuple[Floats, Floats, Floats]:
    """An even grid in Å, as the boosted median needs; each template on it; and their squares."""
    grid = np.arange(templates.wavelength[0], templates.wavelength[-1], 1.0)
    fluxes = [np.interp(grid, templates.wavelength, f) for f in templates.flux(GRID)]
    normalised = np.array([flux / boosted_median(grid, flux) for flux in fluxes], np.float32)
    return grid, normalised, normalised**2


def _correlation(wavelength: Floats, flux: Floats, grid: Floats, model: Floats) -> Floats:
    """At each km/s within REACH_KMS. It is so smooth that a spline fills in between our steps."""
    fine = FINE[(wavelength[0] <= FINE) & (wavelength[-1] >= FINE)]
    velocities = np.arange(-REACH_KMS, STEP_KMS * len(fine) + REACH_KMS, STEP_KMS)
    template = np.interp(fine[0] * np.exp(velocities / C_KMS), grid, model)
    data = np.interp(fine, wavelength, flux)
    data, template = ((v - v.mean()) / (v.std() + 1e-12) for v in (data, template))
    coarse = correlate(template, data, "valid", "fft")[::-1] / len(fine)
    spline = CubicSpline(STEP_KMS * np.arange(len(coarse)), coarse)
    return np.asarray(spline(np.arange(2 * REACH_KMS + 1)))


def _measure(spectrum: Spectrum, templates: Templates) -> Result:
    keep = well_covered(spectrum.flux, spectrum.coverage)
    keep &= (spectrum.wavelength > WINDOW[0]) & (spectrum.wavelength < WINDOW[1])
    if keep.sum() < MIN_PIXELS:
        return Result(Flag.FEW_PIXELS)
    flux = filled(spectrum.wavelength, spectrum.flux, keep)
    continuum = boosted_median(spectrum.wavelength, flux)
    keep &= continuum > 0
    if keep.sum() < MIN_PIXELS:
        return Result(Flag.NO_SIGNAL)
    wavelength, flux = spectrum.wavelength[keep], flux[keep] / continuum[keep]
    ivar = (continuum[keep] / spectrum.flux_err[keep]) ** 2

    grid, models, squares = _normalised(templates)
    pixel = np.rint(wavelength - grid[0]).astype(int)
    weight, product_ = (np.bincount(pixel, v, len(grid)).astype("f4") for v in (ivar, ivar * flux))
    chi2 = squares @ weight - 2 * models @ product_ + ivar @ flux**2
    best = int(chi2.argmin())

    ccf = _correlation(wavelength, flux, grid, models[best])
    top = int(np.clip(ccf.argmax(), 20, len(ccf) - 21))
    curvature, slope, height = np.polyfit(np.arange(-20, 21), ccf[top - 20 : top + 21], 2).tolist()
    if curvature >= 0 or not 0 < height < 1 or abs(slope) > -40 * curvature:
        return Result(Flag.NO_SIGNAL)
    shift = float(C_KMS * np.expm1((top - REACH_KMS - slope / (2 * curvature)) / C_KMS))
    # Zucker (2003), equation 9
    error = (-len(flux) * 2 * curvature * height / (1 - height**2)) ** -0.5
    several = len(find_peaks(ccf, SECOND_PEAK * height, prominence=0.05 * height)[0]) > 1
    flags = common_flags(spectrum, shift, spectrum.snr) | Flag.MULTIPLE_PEAKS.when(several)
    teff, logg, feh, *_ = GRID[best].tolist()
    return Result(
        flags,
        shift,
        barycentric(shift, spectrum.barycorr),
        rv_err=error,
        rv_stat_err=error,
        teff=teff,
        logg=logg,
        feh=feh,
        chi2=float(chi2[best] / len(flux)),
        solution=_solution(spectrum, templates, GRID[best], shift),
    )


def _solution(spectrum: Spectrum, templates: Templates, labels: Floats, shift: float) -> Floats:
    """The template under a polynomial continuum, which serves only to draw it."""
    pixels, template = Pixels.of(spectrum, templates), templates.lines(labels)
    rest, error = pixels.position - shift / templates.step_kms, np.sqrt(pixels.variance)
    lines = np.interp(rest, np.arange(len(template)), template) / error
    design = np.polynomial.legendre.legvander(pixels.across, CONTINUUM_TERMS - 1) * lines[:, None]
    values = np.zeros(FIRST_PATTERN + CONTINUUM_TERMS)
    values[: len(LABELS)], values[SHIFT] = labels, shift
    values[FIRST_PATTERN:] = np.linalg.lstsq(design.T @ design, design.T @ (pixels.flux / error))[0]
    return packed(values, pixels.scale)
