"""What makes two spectra the same. Catalogues store these, so a change needs a migration."""

import hashlib

import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Spectrum


def _single(values: Floats) -> memoryview:
    """As the database keeps them, with one spelling of NaN."""
    single = np.array(values, "<f4")
    np.copyto(single, 0, where=np.isnan(single))
    return single.data


def observation_key(spectrum: Spectrum) -> bytes:
    """A hash of the fluxes. No two observations share their noise, and no header changes it."""
    flux = np.ascontiguousarray(spectrum.flux, "<f4")
    measured = np.isfinite(flux) & (flux != 0)
    return hashlib.sha256((flux if measured.all() else flux[measured]).data).digest()[:16]


def pixel_key(spectrum: Spectrum) -> bytes:
    """A hash of wavelengths, fluxes and errors."""
    digest = hashlib.sha256()
    for values in (spectrum.wavelength, spectrum.flux, spectrum.flux_err):
        digest.update(_single(values))
    return digest.digest()[:16]


def description_key(spectrum: Spectrum, snr: float, is_export: bool, pixels: bytes = b"") -> bytes:
    """A hash of all that is stored of a spectrum, but for what depends on its file's path.

    `pixels` is its `pixel_key`, if that is at hand.
    """
    s = spectrum
    single = [x and np.float32(x) for x in (s.resolving_power, s.barycorr, s.contamination)]
    numbers = [None if x is None else float(x) for x in (*single, s.ra, s.dec, s.mjd, s.shot_id)]
    words = [s.object, s.instrument, s.frame.value, s.resolution.value, f"{snr:.3g}"]
    described = repr([numbers, words, int(s.flags), is_export]).encode()
    return hashlib.sha256((pixels or pixel_key(s)) + described).digest()[:16]
