"""Long arrays that a few numbers give exactly: even wavelengths, and errors that come in runs.

Unpacked, they are two thirds of a high-resolution spectrum's bytes. `sql/spectrum_data.sql` unpacks
them for members, to the same bits.
"""

from dataclasses import dataclass

import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.db.sent_pixels import pixels_in

LONG = 10_000  # pixels; shorter arrays take little room, and SQL reads them faster unpacked
RUN = 50  # the least mean length, in pixels, of runs that are worth keeping as such


@dataclass(frozen=True)
class PackedGrid:
    """Wavelengths in Å: either listed, or `start + step * i` in single precision."""

    wavelength: Floats | None
    start: float | None
    step: float | None
    n_pixels: int

    def to_bytes(self) -> bytes:
        """Grids that give the same bytes are the same."""
        if self.wavelength is None:
            return repr((self.start, self.step, self.n_pixels)).encode()
        return self.wavelength.astype("<f4").tobytes()


@dataclass(frozen=True)
class PackedErrors:
    """An error for each pixel or, if their lengths are given, for each run of pixels."""

    flux_err: Floats
    err_runs: list[int] | None


def pack_grid(wavelength: Floats) -> PackedGrid:
    if (count := len(wavelength)) >= LONG:
        start, step = float(wavelength[0]), float(wavelength[-1] - wavelength[0]) / (count - 1)
        if np.array_equal(_even(start, step, count), wavelength.astype(np.float32)):
            return PackedGrid(None, start, step, count)
    return PackedGrid(wavelength, None, None, count)


def unpack_grid(listed: bytes | None, start: float, step: float, n_pixels: int) -> Floats:
    return pixels_in(listed) if listed else _even(start, step, n_pixels)


def _even(start: float, step: float, count: int) -> Floats:
    return (start + step * np.arange(count, dtype=float)).astype(np.float32)


def pack_errors(errors: Floats) -> PackedErrors:
    """Errors that were estimated from the scatter are the same over thousands of pixels."""
    if len(errors) >= LONG:
        errors = errors.astype(np.float32)
        bits = errors.view(np.uint32)  # so that NaN equals NaN
        changes = bits[1:] != bits[:-1]
        if np.count_nonzero(changes) * RUN < len(errors):
            starts = np.r_[0, np.flatnonzero(changes) + 1]
            return PackedErrors(errors[starts], np.diff(starts, append=len(errors)).tolist())
    return PackedErrors(errors, None)


def unpack_errors(listed: bytes, runs: list[int] | None) -> Floats:
    return pixels_in(listed).repeat(runs) if runs else pixels_in(listed)
