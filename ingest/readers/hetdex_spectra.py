"""Spectra that HETDEX has extracted: its source catalogues, `get_spectra` and Remedy files."""

import re
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from fibrecat.core import virus
from fibrecat.core.arrays import Ints
from fibrecat.core.errors import BadInputError
from fibrecat.core.spectrum import Frame, Medium
from fibrecat.ingest.barycentric import HET, altitude, barycentric_velocity
from fibrecat.ingest.readers.contents import Contents, Pixels, Row, as_floats
from fibrecat.ingest.readers.dates import as_mjd, modified_julian_date
from fibrecat.ingest.readers.rows import Columns, column_names, first_table

# Beside a position, `source_id` is HETDEX's own or of an unstated Gaia release, and so a name.
SOURCES = {"name": "source_name id source_id detectid", "shot": "shotid obs_id"}
SOURCES |= {name: name for name in ("ra", "dec", "mjd")}
COMMON = {
    "instrument": virus.NAME,
    "resolving_power": virus.RESOLVING_POWER,
    "frame": Frame.TOPOCENTRIC,
}
LOCAL_MIDNIGHT = timedelta(hours=7)  # its correction is within 0.6 km/s of any hour of the night
HET_ALTITUDES = (45.0, 65.0)  # degrees; the telescope cannot tilt
# A Gaia id is 2³⁵ times its HEALPix pixel of order 12, which is under an arcminute wide, and more.
ID_SHIFT, ID_NSIDE = 35, 4096
GAIA_IDS = range(10**15, 12 * ID_NSIDE**2 << ID_SHIFT)  # HETDEX's own ids are far smaller
SDSS_IDS = re.compile(r"12376[4-8]\d{13}|58[78]\d{15}")
WIDEST_SHOT = 1.0  # degrees


def from_hetdex(hdus: Any) -> Contents | None:
    table, names = first_table(hdus), {hdu.name.upper() for hdu in hdus}
    if {"SPEC", "SPEC_ERR", "WAVELENGTH"} <= names and hdus["WAVELENGTH"].shape == (1036,):
        name = "SPEC_OBS" if "SPEC_OBS" in names else "SPEC"  # before the correction for dust
        flux, error = hdus[name].data, hdus[f"{name}_ERR"].data
        if flux.shape[-1] != len(virus.WAVELENGTH):
            flux, error = flux.T, error.T
        return _contents(flux, error, table)
    if {"CATALOG", "SPECTRA", "ERROR"} <= names:
        return _contents(hdus["spectra"].data, hdus["error"].data, hdus["catalog"])
    if {"spec", "spec_err", "shotid"} <= column_names(table):
        return _contents(table.data["spec"], table.data["spec_err"], table)
    return None


def _contents(flux: Any, error: Any, table: Any) -> Contents:
    if not column_names(table) & set(SOURCES["shot"].split()):
        raise BadInputError("has spectra but no table of their sources and shots")
    if not flux.shape == error.shape == (len(table.data), len(virus.WAVELENGTH)):
        raise BadInputError("does not give 1036 pixels for each row of its table")
    columns = Columns.of_fits(table)
    stars = _stars(columns, len(flux))
    fields = _fields(columns) if columns.place("ra") is None else {}

    def pixels(i: int) -> Pixels:
        return Pixels(virus.WAVELENGTH, as_floats(flux[stars[i]]), as_floats(error[stars[i]]))

    def rows(part: slice) -> list[Row]:
        found = zip(columns.rows(SOURCES, stars[part]), stars[part] + 1, strict=True)
        return [_star(row, number, fields) for row, number in found]

    return Contents({}, len(stars), pixels, rows, COMMON, Medium.AIR, site=HET, mapped=[flux])


def _stars(columns: Columns, count: int) -> Ints:
    """The rows that are stars, and that HETDEX has not flagged: its 1 is good."""
    wanted = np.ones(count, bool)
    if (kinds := columns.get("source_type")) is not None:
        wanted &= np.char.strip(np.asarray(kinds, str)) == "star"
    if (flags := columns.get("flag")) is not None:
        wanted &= flags != 0
    return np.flatnonzero(wanted)


def _night(shot: str, row: int) -> float:
    try:
        if len(shot) == len("YYYYMMDDNNN"):
            return modified_julian_date(datetime.fromisoformat(shot[:8]) + LOCAL_MIDNIGHT)
    except ValueError:
        pass
    raise BadInputError(f"row {row}: shot {shot!r} is not YYYYMMDDNNN")


def _star(row: Row, number: int, fields: dict[str, tuple[float, float]]) -> Row:
    shot, name = re.sub(r"\D", "", row.pop("shot", "")), row.get("name", number)
    mjd = as_mjd(row.get("mjd")) or _night(shot, number)
    row |= {"shot_id": int(shot or 0), "name": f"{shot}:{name}", "mjd": mjd}
    ra, dec = fields.get(shot) or (row.get("ra"), row.get("dec"))
    if ra is not None and dec is not None and abs(ra) <= 360 and abs(dec) <= 90:
        row["barycorr"] = float(barycentric_velocity(ra, dec, mjd, HET))
    return row | ({"source_id": int(name)} if shot in fields and _may_be_gaia(str(name)) else {})


def _may_be_gaia(name: str) -> bool:
    return name.isdigit() and int(name) in GAIA_IDS and not SDSS_IDS.fullmatch(name)


def _fields(columns: Columns) -> dict[str, tuple[float, float]]:
    """Where each shot pointed, for a table without positions whose names are Gaia ids.

    That is good to a few arcminutes, which is 0.05 km/s in the barycentric correction.
    """
    from astropy_healpix import healpix_to_xyz

    from fibrecat.core.sky import coordinates

    ids: dict[str, list[int]] = {}
    for row in columns.rows(SOURCES, np.arange(len(columns.get(SOURCES["shot"])))):
        if _may_be_gaia(row.get("name", "")):
            ids.setdefault(re.sub(r"\D", "", row.get("shot", "")), []).append(int(row["name"]))
    fields = {}
    for shot, members in ids.items():
        pixels = np.array(members) >> ID_SHIFT
        vectors = np.column_stack(healpix_to_xyz(pixels, ID_NSIDE, order="nested"))
        ra, dec = map(float, coordinates(vectors.mean(axis=0)))
        hours = _night(shot, 1) + np.linspace(-6, 6, 25) / 24
        heights = [altitude(ra, dec, mjd, HET) for mjd in hours]
        is_together = np.ptp(vectors, axis=0).max() < np.radians(WIDEST_SHOT)
        if is_together and any(HET_ALTITUDES[0] < h < HET_ALTITUDES[1] for h in heights):
            fields[shot] = ra, dec
    return fields
