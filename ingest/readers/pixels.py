"""From the arrays that a file holds to ascending wavelengths with NaN at bad pixels."""

from itertools import pairwise

import numpy as np

from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.errors import BadInputError
from fibrecat.core.spectrum import noise_in_rows
from fibrecat.ingest.readers.axes import to_angstrom

MAX_PIXELS = 3_000_000
MIN_PIXELS = 20
FILL_RUN = 40  # equal neighbours that mark a filled gap
NOISE_BLOCK = 2000
BEST_SNR = 2000
MISSING_FLUX = -999


def check_length(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise BadInputError(f"has more than the limit of {MAX_PIXELS} pixels")


def tidy_pixels(
    wavelength: Floats, flux: Floats, error: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Wavelength in Å, flux and error. Errors that are absent are estimated from the scatter."""
    check_length(len(wavelength))
    if error is None:
        error = np.zeros(len(flux))
    if not len(wavelength) == len(flux) == len(error):
        raise BadInputError("has wavelengths, fluxes and errors of different lengths")
    pixels = np.array([wavelength, flux, error], dtype=float)
    if not (placed := np.isfinite(pixels[0]) & (pixels[0] > 0)).all():
        pixels = pixels[:, placed]
    if pixels.shape[1] < MIN_PIXELS:
        raise BadInputError(f"has only {pixels.shape[1]} pixels with a wavelength")
    if (factor := _to_angstrom(pixels[0])) != 1:
        pixels[0] *= factor
    if not (usable := _usable(pixels[1], pixels[2])).all():
        pixels[1:, ~usable] = np.nan
    if np.count_nonzero(pixels[0, 1:] <= pixels[0, :-1]):
        pixels = _average_repeats(_in_order(pixels))
    wavelength, flux, error = pixels[0], pixels[1], pixels[2]
    good = np.isfinite(flux)
    if np.count_nonzero(good) < MIN_PIXELS:
        raise BadInputError(f"has only {good.sum()} good pixels")
    if not np.count_nonzero(error > 0):
        error[good] = _estimated_errors(flux[good])
    return wavelength, flux, error


def _to_angstrom(wavelength: Floats) -> float:
    if factor := to_angstrom(middle := wavelength[len(wavelength) // 2]):
        return factor
    raise BadInputError(f"has wavelengths near {middle:g}, which are not optical in Å, nm or µm")


def _usable(flux: Floats, error: Floats) -> Mask:
    good = np.isfinite(flux) & (flux != 0) & (flux != MISSING_FLUX)
    stated = np.isfinite(error) & (error > 0)
    if np.count_nonzero(stated):
        good &= stated
    repeats = (flux[1:] == flux[:-1]) & good[1:]
    if np.count_nonzero(repeats) >= FILL_RUN:
        from scipy.ndimage import binary_opening

        run = binary_opening(np.r_[False, repeats], np.ones(FILL_RUN))
        good &= ~(run | np.roll(run, -1))
    return np.asarray(good)


def _in_order(pixels: Floats) -> Floats:
    """Where echelle orders overlap, each keeps its own half, for their levels may differ."""
    if np.median(np.diff(pixels[0])) < 0:
        pixels = pixels[:, ::-1]
    orders = np.split(pixels, np.flatnonzero(np.diff(pixels[0]) < -0.5) + 1, axis=1)
    if 1 < len(orders) < pixels.shape[1] / 200:
        orders.sort(key=lambda order: order[0, 0])
        joins = [(blue[0, -1] + red[0, 0]) / 2 for blue, red in pairwise(orders)]
        spans = pairwise([0, *joins, np.inf])
        kept = [o[:, (o[0] >= a) & (o[0] < b)] for o, (a, b) in zip(orders, spans, strict=True)]
        pixels = np.hstack(kept)
    return pixels[:, np.argsort(pixels[0], kind="stable")]


def _average_repeats(pixels: Floats) -> Floats:
    wavelength, group = np.unique(pixels[0], return_inverse=True)
    count = np.bincount(group, np.isfinite(pixels[1]))
    flux, error = np.nan_to_num(pixels[1:])
    sums = np.array([np.bincount(group, flux), np.sqrt(np.bincount(group, error**2))])
    return np.vstack([wavelength, sums / np.where(count > 0, count, np.nan)])


def _estimated_errors(flux: Floats) -> Floats:
    count = max(1, len(flux) // NOISE_BLOCK)
    size, longer = divmod(len(flux), count)  # the first blocks have one pixel more
    errors = []
    for part, length in zip(np.split(flux, [longer * (size + 1)]), (size + 1, size), strict=True):
        blocks = part.reshape(-1, length)
        noise = np.maximum(noise_in_rows(blocks), np.abs(blocks).mean(axis=1) / BEST_SNR)
        errors.append(noise.repeat(length))
    return np.concatenate(errors)
