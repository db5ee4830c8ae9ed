"""What FITS headers say about a spectrum: position, time, frame and wavelength scale."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError
from fibrecat.core.spectrum import Frame, Medium
from fibrecat.ingest.barycentric import Site

FRAMES = {"TOPO": Frame.TOPOCENTRIC, "HELI": Frame.HELIOCENTRIC, "BARY": Frame.BARYCENTRIC}


def text(header: Any, *keys: str) -> str | None:
    """The first of these keywords that has a value."""
    return next((value for key in keys if (value := str(header.get(key) or "").strip())), None)


def number(header: Any, *keys: str) -> float | None:
    for key in keys:
        with suppress(TypeError, ValueError):
            if np.isfinite(value := float(header.get(key))):
                return value
    return None


def frame(header: Any) -> Frame | None:
    stated = text(header, "SPECSYS")
    return FRAMES.get(stated.upper()[:4], Frame.UNKNOWN) if stated else None


def medium(header: Any) -> Medium | None:
    if stated := text(header, "MEDIUM", "AIRORVAC"):
        if stated.lower()[:3] not in ("air", "vac"):
            raise BadInputError(f"has MEDIUM = {stated!r}, which is neither air nor vacuum")
        return Medium.AIR if stated.lower().startswith("air") else Medium.VACUUM
    if isinstance(header.get("VACUUM"), bool):
        return Medium.VACUUM if header["VACUUM"] else Medium.AIR
    if (ucd := text(header, "TUCD1") or "").startswith("em.wl"):
        return Medium.AIR if "obs.atmos" in ucd else Medium.VACUUM
    # CTYPE1 = WAVE means vacuum in the standard, but is widely written for air.
    return Medium.AIR if (text(header, "CTYPE1") or "").startswith("AWAV") else None


def position(header: Any) -> tuple[float | None, float | None]:
    """RA and declination in degrees, from degrees or from sexagesimal text."""
    ra, dec = number(header, "PLUG_RA", "RA"), number(header, "PLUG_DEC", "DEC")
    if ra is None and text(header, "RA") and text(header, "DEC"):
        from astropy.coordinates import Angle

        with suppress(ValueError):
            ra, dec = Angle(header["RA"], "hourangle").deg, Angle(header["DEC"], "deg").deg
    if ra is None or dec is None or abs(dec) > 90:
        return None, None
    return ra % 360, dec


def date(header: Any) -> datetime | None:
    try:
        return datetime.fromisoformat(text(header, "DATE-OBS") or "")
    except ValueError:
        return None


def mid_exposure(header: Any) -> float | None:
    start = number(header, "MJD-OBS")
    if start is None:
        return number(header, "MJD")
    end = number(header, "MJD-END") or start + (number(header, "EXPTIME") or 0) / 86400
    return (start + end) / 2


def site(header: Any) -> Site | None:
    latitude = number(header, "OBSGEO-B", "ESO TEL GEOLAT")
    longitude = number(header, "OBSGEO-L", "ESO TEL GEOLON")
    if latitude is None or longitude is None:
        return None
    return Site(latitude, longitude, number(header, "OBSGEO-H", "ESO TEL GEOELEV") or 0.0)


def wavelength_scale(header: Any, pixels: int) -> Floats:
    start, step = number(header, "CRVAL1", "COEFF0"), number(header, "CD1_1", "CDELT1", "COEFF1")
    if start is None or not step or text(header, "CTYPE1") == "MULTISPE":
        raise BadInputError("has no linear wavelength scale (CRVAL1 and CDELT1)")
    reference = number(header, "CRPIX1")
    offset = step * (np.arange(pixels) + 1 - (1 if reference is None else reference))
    if (text(header, "CTYPE1") or "").endswith("-LOG") and start > 10:
        return np.asarray(start * np.exp(offset / start))
    return 10 ** (start + offset) if number(header, "DC-FLAG") == 1 else start + offset
