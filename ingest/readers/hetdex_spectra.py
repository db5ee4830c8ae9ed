"""Spectra that HETDEX has extracted: its source catalogues, `get_spectra` and Remedy files."""

import re
from datetime import datetime, timedelta
from typing import Any

from fibrecat.core import virus
from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError
from fibrecat.core.spectrum import Frame, Medium
from fibrecat.ingest.barycentric import HET
from fibrecat.ingest.readers.spectrum_file import (
    Row,
    SpectrumFile,
    column_names,
    modified_julian_date,
    read_rows,
)

# In these files `source_id` is HETDEX's own, or of an unstated Gaia release, and so only a name.
SOURCES = {"name": "source_name id source_id detectid", "shot_id": "shotid obs_id"}
SOURCES |= {name: name for name in ("ra", "dec", "mjd", "source_type", "flag")}
COMMON = {
    "instrument": virus.NAME,
    "resolving_power": virus.RESOLVING_POWER,
    "frame": Frame.TOPOCENTRIC,
}
LOCAL_MIDNIGHT = timedelta(hours=7)  # its correction is within 0.4 km/s of any hour of the night


def recognise_hetdex(hdus: Any, table: Any) -> SpectrumFile | None:
    if "SPEC" in hdus and "WAVELENGTH" in hdus:
        name = "SPEC_OBS" if "SPEC_OBS" in hdus else "SPEC"  # before the correction for dust
        flux, error = hdus[name].data, hdus[f"{name}_ERR"].data
        if flux.shape[1] != len(virus.WAVELENGTH):
            flux, error = flux.T, error.T
        return _file(flux, error, table)
    if all(name in hdus for name in ("catalog", "spectra", "error")):
        return _file(hdus["spectra"].data, hdus["error"].data, hdus["catalog"])
    if {"spec", "spec_err", "shotid"} <= column_names(table):
        return _file(table.data["spec"], table.data["spec_err"], table)
    return None


def _file(flux: Floats, error: Floats, table: Any) -> SpectrumFile:
    if not column_names(table) & set(SOURCES["shot_id"].split()):
        raise BadInputError("has spectra but no table of their sources and shots")
    if not flux.shape == error.shape == (len(table.data), len(virus.WAVELENGTH)):
        raise BadInputError("does not give 1036 pixels for each row of its table")

    def rows(part: slice) -> list[Row | None]:
        numbered = enumerate(read_rows(table, SOURCES, part), part.start + 1)
        return [_star(row, number) for number, row in numbered]

    return SpectrumFile(virus.WAVELENGTH[None], flux, error, rows, Medium.AIR, COMMON, HET)


def _star(row: Row, number: int) -> Row | None:
    if row.pop("source_type", "star") != "star" or row.pop("flag", 1) == 0:
        return None
    shot = re.sub(r"\D", "", row.get("shot_id", ""))
    if len(shot) != len("YYYYMMDDNNN"):
        raise BadInputError(f"row {number}: shot {shot!r} is not YYYYMMDDNNN")
    if "mjd" not in row:
        row["mjd"] = modified_julian_date(datetime.fromisoformat(shot[:8]) + LOCAL_MIDNIGHT)
    return row | {"shot_id": int(shot), "name": f"{shot}:{row.get('name', number)}"}
