"""From what files give beside their fluxes to errors and bad pixels."""

import re
from functools import lru_cache

import numpy as np

from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.spectrum import noise_from_scatter
from fibrecat.ingest.readers import roles

SAMPLE_PIXELS = 20_000
AGREEMENT = 3.0  # the factor within which true errors agree with the scatter
UNDERSTATED, ABSURD = 10.0, 100.0  # factors below the scatter, for unnamed and named errors


def from_inverse_variance(values: Floats) -> Floats:
    return np.asarray(np.where(values > 0, values, np.nan) ** -0.5)


def named_errors(name: str, values: Floats, flux: Floats) -> Floats:
    """1σ errors from a column whose name says what it holds."""
    kind = _kind_of_error(name) if len(values) == len(flux) else None
    if kind == roles.INVERSE_VARIANCE:
        return from_inverse_variance(values)
    if kind == roles.VARIANCE:
        return 1 / from_inverse_variance(values)
    if kind == roles.RELATIVE_ERROR:
        return np.asarray(values * np.abs(flux))
    if kind == roles.SIGNAL_TO_NOISE:
        return np.asarray(np.abs(flux) / np.where(values > 0, values, np.nan))
    return values


@lru_cache
def _kind_of_error(name: str) -> str | None:
    if (key := roles.key_of(name)).endswith("ivar"):
        return roles.INVERSE_VARIANCE
    kinds = roles.INVERSE_VARIANCE, roles.VARIANCE, roles.RELATIVE_ERROR, roles.SIGNAL_TO_NOISE
    return next((kind for kind in kinds if re.fullmatch(kind, key)), None)


def unnamed_errors(values: Floats, flux: Floats) -> Floats | None:
    """1σ errors from a column without a name: what makes it agree with the flux's scatter.

    None for a column that is no error of any kind, such as a continuum or a polarisation.
    """
    given, light = _sample(values, flux)
    if len(given) < 20 or (given < 0).mean() > 0.05:
        return None
    level, typical = float(np.median(light)), float(np.median(given))
    least, most = _noise_range(light)
    readings = {"error": typical, "relative error": typical * level}
    if not 0.9 * level <= typical <= 1.5 * level:  # as a continuum would be
        readings["variance"] = abs(typical) ** 0.5
    if typical > 0 and not _follows(given, light):  # errors grow with the flux, and weights fall
        readings["ivar"] = typical**-0.5
    highest = min(AGREEMENT * most, 0.9 * abs(level))
    agreeing = [name for name, error in readings.items() if least / AGREEMENT < error < highest]
    if agreeing and "error" not in agreeing:
        best = min(agreeing, key=lambda name: abs(np.log(readings[name] / most)))
        return named_errors(best, values, flux)
    return values if least / UNDERSTATED < typical < 0.9 * level else None


def _noise_range(flux: Floats) -> tuple[float, float]:
    """Bounds on the noise: resampling smooths it away, and crowded lines add to it."""
    sixth_differences = 1.4826 * float(np.median(np.abs(np.diff(flux, 6)))) / np.sqrt(924)
    scatter = noise_from_scatter(flux)
    return min(sixth_differences, scatter), scatter


def believable(error: Floats | None, flux: Floats) -> Floats | None:
    """The errors of a file's only spectrum, unless they are absent or absurdly small."""
    if error is None or not (error > 0).any():
        return None
    if len(error) != len(flux):
        return error
    given, light = _sample(error, flux)
    if len(given) >= 20 and np.median(given) < _noise_range(light)[0] / ABSURD:
        return unnamed_errors(error, flux)
    return error


def bad_pixels(name: str, quality: Floats) -> Mask:
    """Zero is good, except in a mask that is mostly ones: writers use both senses."""
    may_be_reversed = not re.fullmatch(roles.BAD_PIXELS, roles.key_of(name))
    return np.asarray(quality != int(may_be_reversed and (quality == 1).mean() > 0.5))


def _sample(values: Floats, flux: Floats) -> tuple[Floats, Floats]:
    """Runs of neighbouring usable pixels, from all along the spectrum."""
    run = 100
    if (runs := len(flux) // run) * run > SAMPLE_PIXELS:
        step = runs * run // SAMPLE_PIXELS
        values, flux = (a[: runs * run].reshape(runs, run)[::step].ravel() for a in (values, flux))
    usable = np.isfinite(values) & np.isfinite(flux) & (values != 0) & (flux != 0)
    return values[usable], flux[usable]


def _follows(values: Floats, flux: Floats) -> bool:
    """Whether the values rise and fall with the flux, over a line's width."""
    together = np.sign(values[5:] - values[:-5]) * np.sign(flux[5:] - flux[:-5])
    return bool(together.mean() > 0.2)
