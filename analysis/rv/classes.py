"""Whether something other than an FGK star describes a spectrum better.

Spectrum, fit and rivals are binned coarsely, divided by their running means, and compared by χ².
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import njit
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import nnls

from fibrecat.analysis.rv import banks
from fibrecat.analysis.rv.attempt import Attempt
from fibrecat.analysis.rv.labels import FEH, TEFF
from fibrecat.analysis.rv.parameters import SHIFT
from fibrecat.analysis.rv.result import SpectralClass
from fibrecat.core.arrays import Floats
from fibrecat.core.flags import Flag

MISMATCH = 0.015  # per bin
# Rivals are tried only on fits that are doubtful, warm, or as weak-lined as a B star's.
USUAL_CHI2, WARM_ABOVE, WEAK_LINED = 1.4, 7000.0, {"teff": 5500.0, "feh": -1.9}
HARMLESS = int(Flag.SATURATED | Flag.BLENDED | Flag.LOW_SNR)
SUSPICIOUS = int(Flag.POOR_FIT | Flag.NO_SIGNAL | Flag.HIGH_VELOCITY | Flag.MULTIPLE_PEAKS)
# The χ² by which a rival must beat a featureless spectrum.
STELLAR_SIGNAL, REDSHIFTED_SIGNAL = 30.0, 50.0
# A kind of star that explains this share of what the fit does gets a closer look.
FINALIST_SHARE, MIXED, WAVES = 0.6, 10, 30
# The χ² by which it must then beat the fit. Hot stars far outnumber the most metal-poor ones.
USUAL_MARGIN, RARE_MARGIN, RARE_BELOW = 10.0, 0.0, -2.7
# No F star is so blue, and dust and uncalibrated detectors make spectra redder.
COLOUR_BANDS, BLUEST, BLUE_MARGIN = ((4000.0, 4250.0), (5100.0, 5400.0)), 1.85, -25.0
# With so many redshifts to choose from, a galaxy or quasar must do clearly better than any star.
REDSHIFTED_LEAD, REDSHIFTED_MARGIN = 1.1, 15.0


def better_rival(attempt: Attempt, flags: int) -> SpectralClass | None:
    teff, feh = attempt.solution.values[TEFF], attempt.solution.values[FEH]
    quality = attempt.quality
    leaves_much = quality.broad_chi2 > USUAL_CHI2 * attempt.noise**2
    is_doubtful = flags & ~HARMLESS or attempt.blur > 1 or leaves_much
    is_weak_lined = teff > WEAK_LINED["teff"] and feh < WEAK_LINED["feh"]
    if not (is_doubtful or is_weak_lined or teff > WARM_ABOVE):
        return None
    data, fitted, weight = _binned(attempt)
    own = float(weight @ (fitted * (2 * data - fitted)))
    finalists, best_gain = {}, 0.0
    for kind, bank in banks.stars(attempt.model).items():
        gains = bank.gains(data, weight)
        best_gain = max(best_gain, gain := gains.max())
        if gain > max(FINALIST_SHARE * own, STELLAR_SIGNAL):
            finalists[kind] = bank.features[np.argsort(gains)[-MIXED:]]
    may_be_redshifted = leaves_much or flags & SUSPICIOUS
    if not (finalists or may_be_redshifted):
        return None
    sharp = _sharpener(weight)
    wanted = sharp(data)
    least = float(((wanted - sharp(fitted)) ** 2).sum())
    if may_be_redshifted:
        # A failed fit owes its gain to its continuum, which follows a quasar's broad lines.
        best_gain = max(best_gain, float(wanted @ wanted) - least if flags & SUSPICIOUS else own)
        gain = banks.redshifted(attempt.model).gains(data, weight).max()
        if gain > max(REDSHIFTED_LEAD * best_gain + REDSHIFTED_MARGIN, REDSHIFTED_SIGNAL):
            return SpectralClass.EXTRAGALACTIC
    winner, least = None, least - _margin(attempt, flags)
    for kind, rows in finalists.items():
        # Rivals may be mixed, and get the fit's freedom of line width.
        mixable = sharp(np.vstack([rows, gaussian_filter1d(rows, 1.0)]))
        if (chi2 := nnls(mixable.T, wanted, maxiter=1000)[1] ** 2) < least:
            winner, least = kind, chi2
    return winner


def _margin(attempt: Attempt, flags: int) -> float:
    """The χ² by which another kind of star must beat the fit: less if the fit is a rare one."""
    pixels, edges = attempt.pixels, attempt.pixels.templates.position(np.array(COLOUR_BANDS))
    blue, red = (
        attempt.solution.model[slice(*band)] for band in np.searchsorted(pixels.position, edges)
    )
    if len(blue) and len(red) and blue.mean() > BLUEST * red.mean():
        return BLUE_MARGIN
    is_usual = not flags & ~HARMLESS and attempt.solution.values[FEH] > RARE_BELOW
    return USUAL_MARGIN if is_usual and attempt.blur <= 1 else RARE_MARGIN


def _sharpener(weight: Floats) -> Callable[[Floats], Floats]:
    """A function that puts features in units of σ, and takes out what is smooth in them."""
    root = np.sqrt(weight, dtype=float)
    waves = _waves(len(weight)) * root
    inverse = np.linalg.inv(waves @ waves.T + (1e-6 * weight.sum() + 1e-9) * np.eye(len(waves)))
    return lambda rows: np.asarray(rows * root - (rows * root) @ waves.T @ inverse @ waves)


@cache
def _waves(bins: int) -> Floats:
    return np.asarray(np.cos(np.outer(np.arange(WAVES), np.linspace(0, np.pi, bins))))


def _binned(attempt: Attempt) -> tuple[Floats, Floats, Floats]:
    """The features of the data and of the fit, and their weights, in the fit's rest frame."""
    pixels, solution = attempt.pixels, attempt.solution
    shift = solution.values[SHIFT] if attempt.has_lines else 0.0
    place = (pixels.position * pixels.templates.step_kms - float(shift)) / banks.BIN_KMS
    sums = _deposit(
        place, pixels.flux, solution.model, pixels.variance, banks.bin_count(attempt.model)
    )
    both, weight = sums[:2] / (sums[2] + 1e-20), sums[2] / attempt.noise**2
    level = np.maximum(banks.running_mean(both, weight > 0), 1e-3)
    weight *= level[0] ** 2
    data, fitted = both / level - 1
    return data, fitted, weight / (1 + weight * MISMATCH**2)


@njit(cache=True)
def _deposit(place: Floats, flux: Floats, model: Floats, variance: Floats, bins: int) -> Floats:
    """Weighted sums of the flux, of the model and of 1, with each pixel shared by two bins."""
    sums = np.zeros((3, bins), np.float32)
    for p in range(1, len(flux) - 1):
        if 0 <= place[p] < bins - 1 and model[p] != 0:
            # A cosmic ray counts for no more than its neighbours allow.
            value = min(flux[p], 2 * abs(min(flux[p - 1], flux[p + 1])) + 4 * np.sqrt(variance[p]))
            for j in (int(place[p]), int(place[p]) + 1):
                weight = (1 - abs(place[p] - j)) / variance[p]
                sums[0, j] += weight * value
                sums[1, j] += weight * model[p]
                sums[2, j] += weight
    return sums
