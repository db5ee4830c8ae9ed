"""When a spectrum was taken."""

import re
from datetime import UTC, datetime

from fibrecat.ingest.readers import headers
from fibrecat.ingest.readers.headers import Header

JD_OF_MJD_ZERO = 2_400_000.5
PLAUSIBLE_MJD = (15_000, 100_000)
STARTS = ("MJD-OBS", "MJD_OBS", "MJDOBS", "MJD-BEG")
MIDDLES = ("MJD", "MJD-AVG", "MJD-MID", "TMID", "UTMJD", "JD", "JD-OBS", "JD-MID", "HJD", "BJD")
CLOCKS_AGREE = 0.15  # days, beyond the length of the exposure


def modified_julian_date(moment: datetime) -> float:
    utc = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    return (utc - datetime(1858, 11, 17)).total_seconds() / 86400


def as_mjd(date: float | None) -> float | None:
    """Whatever its keyword is called, a Julian date cannot be taken for a modified one."""
    if date is not None and date > JD_OF_MJD_ZERO:
        date -= JD_OF_MJD_ZERO
    return float(date) if date is not None and PLAUSIBLE_MJD[0] < date < PLAUSIBLE_MJD[1] else None


def _first(header: Header, *keys: str) -> float | None:
    return next(filter(None, (as_mjd(headers.number(header, key)) for key in keys)), None)


def start(header: Header) -> float | None:
    return _first(header, *STARTS)


def duration(header: Header) -> float:
    """In days, from the start of the first exposure to the end of the last."""
    first, last = start(header), _first(header, "MJD-END")
    if first and last and last >= first:
        return last - first
    return max(headers.number(header, "EXPTIME") or 0, 0) / 86400


def calendar_date(header: Header) -> tuple[float | None, bool]:
    """DATE-OBS as an MJD, and whether it has a time of day."""
    date = headers.text(header, "DATE-OBS", "UT-DATE") or ""
    clock = headers.text(header, "UT", "UTC", "UT-START", "TIME-OBS", "UTSTART") or ""
    if len(date) == len("YYYY-MM-DD") and re.fullmatch(r"\d\d?:\d\d:\d\d(\.\d+)?", clock):
        date += "T" + "0" * (clock[1] == ":") + clock
    try:
        return as_mjd(modified_julian_date(datetime.fromisoformat(date))), ":" in date
    except ValueError, OverflowError:
        return None, False


def mid_exposure(header: Header) -> float | None:
    if first := start(header):
        return (first + (first + duration(header))) / 2
    if middle := _first(header, *MIDDLES):
        return middle
    date, has_time = calendar_date(header)
    return date + duration(header) / 2 if date and has_time else None


def contradiction(header: Header, mjd: float) -> str | None:
    """How the header's other date disagrees with this one, if it does."""
    date, has_time = calendar_date(header)
    if date is None:
        return None
    # A bare date may be that of the evening, and a whole MJD names only the night.
    is_rough = not has_time or mjd.is_integer()
    slack = duration(header) + (1.0 if is_rough else CLOCKS_AGREE)
    if abs(apart := mjd - date - (0 if has_time else 0.5)) <= slack:
        return None
    return f"its MJD and DATE-OBS are {abs(apart):.1f} days apart"
