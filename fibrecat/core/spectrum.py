"""A spectrum, as readers hand it to the database and the database to the analyses."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from fibrecat.core.arrays import Floats, Mask

DER_SNR = 0.6052697  # σ over the median second difference, for Gaussian noise


class Frame(StrEnum):
    TOPOCENTRIC = "topocentric"
    HELIOCENTRIC = "heliocentric"
    BARYCENTRIC = "barycentric"
    UNKNOWN = "unknown"


class Resolution(StrEnum):
    """Which analyses a spectrum is for."""

    LOW = "low"
    HIGH = "high"


class Medium(StrEnum):
    AIR = "air"
    VACUUM = "vacuum"


@dataclass(frozen=True)
class Spectrum:
    """Wavelengths ascend, in Å in air, as observed. A bad pixel is NaN in flux and error.

    `barycorr` is the velocity in km/s that takes the frame to the barycentre, if that is known.
    Spectra that share an `exposure` and no wavelengths are chips or arms of one instrument.
    `gaia_release` is that of `source_id`, if the file says.
    """

    name: str
    wavelength: Floats
    flux: Floats
    flux_err: Floats
    coverage: Floats | None = None
    continuum: Floats | None = None
    instrument: str = "unknown"
    resolving_power: float | None = None
    frame: Frame = Frame.UNKNOWN
    barycorr: float | None = None
    object: str | None = None
    exposure: str | None = None
    ra: float | None = None
    dec: float | None = None
    mjd: float | None = None
    source_id: int | None = None
    shot_id: int | None = None
    contamination: float | None = None
    flags: int = 0
    resolution: Resolution = Resolution.LOW
    gaia_release: str | None = None

    @property
    def good(self) -> Mask:
        return np.isfinite(self.flux)

    @property
    def snr(self) -> float:
        """Median signal-to-noise ratio per pixel (Hawkins et al. 2021, section 2.2)."""
        ratio = (self.flux / self.flux_err)[self.good]
        return float(quick_median(ratio)) if len(ratio) else 0.0

    def to_specutils(self) -> Any:
        """A specutils `Spectrum`, in air and without a unit of flux.

        Its `meta["fibrecat"]` holds our other fields, which `fibrecat.fit` reads back.
        """
        import specutils
        from astropy import units
        from astropy.nddata import StdDevUncertainty

        about = {k: v for k, v in vars(self).items() if v is not None and not np.ndim(v)}
        return specutils.Spectrum(
            self.flux * units.one,
            self.wavelength * units.AA,
            uncertainty=StdDevUncertainty(self.flux_err),
            mask=~self.good,
            meta={"fibrecat": about},
        )


def quick_median(values: Floats) -> Floats:
    """The median along the last axis of numbers without NaN, several times faster than NumPy's."""
    middle, is_odd = divmod(values.shape[-1], 2)
    parted = np.partition(values, middle)
    upper = parted[..., middle]
    return np.asarray(((upper if is_odd else parted[..., :middle].max(axis=-1)) + upper) / 2)


def noise_from_scatter(flux: Floats) -> float:
    """Pixel noise from second differences two pixels apart (DER_SNR; Stoehr et al. 2008)."""
    return float(DER_SNR * np.median(_second_differences(flux)))


def noise_in_rows(flux: Floats) -> Floats:
    """The same for each row of an array without NaN."""
    return np.asarray(DER_SNR * quick_median(_second_differences(flux)))


def _second_differences(flux: Floats) -> Floats:
    differences = 2 * flux[..., 2:-2]
    differences -= flux[..., :-4]
    differences -= flux[..., 4:]
    return np.abs(differences, out=differences)
