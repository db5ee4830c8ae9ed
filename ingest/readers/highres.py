"""High-resolution spectra: ESO Phase 3 tables, Gaia-ESO and iSpec files, 1-D images, text."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fibrecat.core.spectrum import Frame, Medium, Spectrum
from fibrecat.ingest.barycentric import correction
from fibrecat.ingest.readers import headers
from fibrecat.ingest.readers.chips import exposure_of
from fibrecat.ingest.readers.one_spectrum import read_raw_spectrum
from fibrecat.ingest.readers.pixels import tidy_pixels


@dataclass(frozen=True)
class Stated:
    """What the user says of files that do not say it themselves."""

    resolving_power: float | None = None
    frame: Frame | None = None
    medium: Medium | None = None


def read_high_resolution(path: Path, stated: Stated = Stated()) -> Spectrum:
    raw = read_raw_spectrum(path)
    header = raw.header
    medium = headers.medium(header) or stated.medium or Medium.AIR
    frame = headers.frame(header) or stated.frame or Frame.UNKNOWN
    ra, dec = headers.position(header)
    mjd = headers.mid_exposure(header)
    barycorr = correction(frame, ra, dec, mjd, headers.site(header))
    if barycorr is None and frame is Frame.TOPOCENTRIC:
        barycorr = headers.number(header, "ESO QC VRAD BARYCOR", "ESO DRS BERV")
    star = headers.text(header, "CNAME") or _object(header)
    return Spectrum(
        path.name,
        *tidy_pixels(raw.wavelength, raw.flux, raw.error, medium),
        instrument=headers.text(header, "INSTRUME") or "unknown",
        resolving_power=headers.number(header, "SPEC_RES") or stated.resolving_power,
        frame=frame,
        barycorr=barycorr,
        object=_object(header),
        exposure=exposure_of(path, star, headers.number(header, "MJD-OBS")),
        ra=ra,
        dec=dec,
        mjd=mjd,
    )


def _object(header: Any) -> str | None:
    name = headers.text(header, "OBJECT")
    # ESO's pipeline overwrites OBJECT with the kind of product.
    mistaken = name is None or name == headers.text(header, "ESO PRO CATG")
    return headers.text(header, "ESO OBS TARG NAME") if mistaken else name
