"""Where a header says that its star is."""

import re
from collections.abc import Iterator

import numpy as np

from fibrecat.ingest.readers import headers
from fibrecat.ingest.readers.headers import Header

KEYWORDS = [("PLUG_RA", "PLUG_DEC"), ("RA", "DEC"), ("RA_ICRS", "DEC_ICRS"), ("RA_OBS", "DEC_OBS")]
KEYWORDS += [("RA_TARG", "DEC_TARG"), ("RA-D", "DEC-D"), ("RA_DEG", "DEC_DEG")]
KEYWORDS += [("OBJCTRA", "OBJCTDEC"), ("OBJ-RA", "OBJ-DEC"), ("TARGRA", "TARGDEC")]
POINTINGS = [("TELRA", "TELDEC"), ("TEL_RA", "TEL_DEC"), ("CAT-RA", "CAT-DEC"), ("RASTR", "DECSTR")]
IN_DEGREES = re.compile(r"(?i)\b(ESO|UVES|GIRAFFE|HARPS|ESPRESSO|X-?SHOOTER|SDSS|LAMOST|DESI)\b")
DEGREES_PER_HOUR = 15.0
SEXAGESIMAL = re.compile(
    r"([-+−]?) *(\d{1,3})[:hd° ] *(\d\d?(?:[.,]\d*)?)(?:[:m'′ ] *(\d\d?(?:[.,]\d*)?)?[s\"″]?)?"
)
HOURS, RADIANS = r"(?i)[\[(]h[\])]|^h$|\b(hours?|hrs?|hourangle)\b", r"(?i)\brad(ians?)?\b"


def degrees_per(unit: str) -> float:
    """From a unit, or a comment that may give one. Degrees are the custom."""
    if "deg" in unit.lower():
        return 1.0
    if re.search(RADIANS, unit):
        return float(np.degrees(1))
    return DEGREES_PER_HOUR if re.search(HOURS, unit) else 1.0


def position(header: Header) -> tuple[float | None, float | None]:
    """RA and declination in degrees, for the equinox J2000."""
    for ra_key, ra, dec in _positions(header, KEYWORDS):
        return _at_j2000(header, ra, dec) if ra_key == "RA" else (ra, dec)
    return None, None


def other_positions(header: Header) -> list[tuple[float, float]]:
    """Those that the header gives besides the first, and in hours, minutes and seconds."""
    others = [*_positions(header, KEYWORDS + POINTINGS)][1:]
    return [(ra, dec) for key, ra, dec in others if headers.number(header, key) is None]


def _positions(header: Header, keys: list[tuple[str, str]]) -> Iterator[tuple[str, float, float]]:
    for ra_key, dec_key in keys:
        if (ra := _angle(header, ra_key, DEGREES_PER_HOUR)) is None:
            continue
        dec = _angle(header, dec_key, 1.0)
        is_placeholder = ra == dec == 0
        if dec is not None and abs(ra) <= 360 and abs(dec) <= 90 and not is_placeholder:
            yield ra_key, ra % 360, dec


def may_be_in_hours(header: Header) -> bool:
    """Whether RA is a number that would also do for hours, and has no stated unit."""
    ra, unit = headers.number(header, "RA"), headers.comment(header, "RA")
    return ra is not None and 0 < ra < 24 and "deg" not in unit.lower() and degrees_per(unit) == 1


def is_in_degrees_by_custom(header: Header) -> bool:
    """Whether the file is from an archive that writes RA in degrees."""
    maker = " ".join(headers.text(header, key) or "" for key in ("INSTRUME", "TELESCOP", "ORIGIN"))
    return "PRODCATG" in header or "PLUG_RA" in header or bool(IN_DEGREES.search(maker))


def _angle(header: Header, key: str, sexagesimal_unit: float) -> float | None:
    if (number := headers.number(header, key)) is not None:
        factor = degrees_per(headers.comment(header, key))
        # A comment may be left from the card's sexagesimal past.
        return number * factor if abs(number * factor) <= 360 else number
    return sexagesimal(headers.text(header, key) or "", sexagesimal_unit)


def sexagesimal(text: str, unit: float) -> float | None:
    """Degrees, from text whose first number counts `unit` degrees unless it is marked otherwise."""
    if not (found := SEXAGESIMAL.fullmatch(text)):
        return None
    minutes, seconds = (float((part or "0").replace(",", ".")) for part in found.group(3, 4))
    if max(minutes, seconds) > 60:
        return None
    size = int(found[2]) + minutes / 60 + seconds / 3600
    unit = 1.0 if size > 24 or re.search("[d°]", text) else unit
    return size * unit * (-1 if found[1] in ("-", "−") else 1)


def _at_j2000(header: Header, ra: float, dec: float) -> tuple[float, float]:
    """IRAF calls the equinox EPOCH."""
    is_from_iraf = headers.number(header, "RA") is None
    equinox = headers.number(header, "EQUINOX", *["EPOCH"] * is_from_iraf)
    system = headers.text(header, "RADESYS", "RADECSYS")
    if equinox is None or equinox == 2000 or not 1850 < equinox < 2100 or system == "ICRS":
        return ra, dec
    from astropy.coordinates import SkyCoord

    frame, letter = ("fk4", "B") if equinox < 1984 and system != "FK5" else ("fk5", "J")
    place = SkyCoord(ra, dec, unit="deg", frame=frame, equinox=f"{letter}{equinox}").icrs
    return float(place.ra.deg), float(place.dec.deg)
