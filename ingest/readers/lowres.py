"""Spectra that are already extracted: spectrum tables, LAMOST, SDSS and HETDEX's catalogues."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core import virus
from core.arrays import Floats
from core.errors import BadInputError, parsing
from core.spectrum import Frame, Medium, Resolution, Spectrum
from core.wavelengths import FWHM_PER_SIGMA
from ingest.barycentric import HET, Site, correction
from ingest.readers import headers
from ingest.readers.files import MAX_TABLE_BYTES, is_fits, open_fits, uncompressed
from ingest.readers.pixels import tidy_pixels
from ingest.readers.tables import as_series, convert

MAX_SPECTRA = 2_000_000
HIGH_RESOLVING_POWER = 15_000
LAMOST_RESOLVING_POWER = 1800.0
_ROW_COLUMNS = {"name": "text", "object": "text", "source_id": "id", "shot_id": "id"}
_ROW_COLUMNS |= dict.fromkeys(("ra", "dec", "mjd", "barycorr", "resolving_power"), "number")


class UnknownLayoutError(BadInputError):
    """The file is of none of these kinds, and may be a high-resolution spectrum."""


@dataclass(frozen=True)
class SpectrumFile:
    """Arrays have one row for each of `rows`, whose values override the file's `common` ones."""

    wavelength: Floats
    flux: Floats
    error: Floats
    rows: pd.DataFrame
    medium: Medium
    site: Site | None = None
    common: Mapping[str, Any] = field(default_factory=dict)
    resolution: Resolution = Resolution.LOW

    def __len__(self) -> int:
        return len(self.rows)

    def spectra(self, start: int, stop: int, on_fault: Callable[[str], None]) -> list[Spectrum]:
        """Rows that cannot be used go to `on_fault`."""
        spectra = []
        for i, row in enumerate(self.rows.iloc[start:stop].to_dict("records"), start):
            about = {**self.common, **{str(k): v for k, v in row.items() if not pd.isna(v)}}
            about.setdefault("name", f"row {i + 1}")
            try:
                spectra.append(self._spectrum(i, about))
            except BadInputError as error:
                if len(self) == 1:
                    raise
                on_fault(f"{about['name']}, which {error}")
        return spectra

    def _spectrum(self, i: int, about: dict[str, Any]) -> Spectrum:
        if not (np.asarray(self.error[i]) > 0).any():
            raise BadInputError("has no good pixel")
        wavelength = self.wavelength[i] if len(self.wavelength) == len(self) else self.wavelength[0]
        flux = np.where(self.flux[i] == -999, np.nan, self.flux[i])
        arrays = tidy_pixels(wavelength, flux, self.error[i], self.medium)
        ra, dec = about.get("ra"), about.get("dec")
        known = ra is not None and dec is not None and abs(dec) <= 90 and abs(ra) <= 360
        about["ra"], about["dec"] = (about["ra"] % 360, dec) if known else (None, None)
        if about.get("mjd") is not None and not 15_000 < about["mjd"] < 100_000:
            about["mjd"] = None
        if "barycorr" not in about:
            where = about["ra"], about["dec"], about.get("mjd"), self.site
            about["barycorr"] = correction(about["frame"], *where)
        return Spectrum(about.pop("name"), *arrays, **about)


@contextmanager
def open_spectra(path: Path) -> Iterator[SpectrumFile]:
    with uncompressed(path, MAX_TABLE_BYTES) as plain:
        if not is_fits(plain):
            raise UnknownLayoutError(
                "is not FITS. High-resolution text spectra go to `ingest uves`."
            )
        with open_fits(plain) as hdus:
            with parsing("a file of spectra"):
                file = _recognise(path, hdus)
            if len(file) > MAX_SPECTRA:
                raise BadInputError(f"holds more than the limit of {MAX_SPECTRA} spectra")
            yield file


def _recognise(path: Path, hdus: Any) -> SpectrumFile:
    table: Any = next((hdu for hdu in hdus if not hdu.is_image), None)
    columns = _columns(table)
    if "SPEC" in hdus and "WAVELENGTH" in hdus:
        return _hetdex_catalogue(hdus, table)
    if all(name in hdus for name in ("catalog", "spectra", "error")):
        return _hetdex(hdus["spectra"].data, hdus["error"].data, hdus["catalog"])
    if {"spec", "spec_err", "shotid"} <= columns:
        return _hetdex(table.data["spec"], table.data["spec_err"], table)
    if {"wavelength", "flux", "flux_err"} <= columns:
        return _spectrum_table(path, hdus, table)
    if {"loglam", "flux", "ivar"} <= columns:
        return _sdss(path, hdus[0].header, table.data)
    if headers.text(hdus[0].header, "TELESCOP") == "LAMOST":
        return _lamost(path, hdus[0], table)
    raise UnknownLayoutError(
        "is not a spectrum table (columns wavelength, flux and flux_err), nor a LAMOST, SDSS or "
        "HETDEX file of spectra. Is it for `ingest uves`?"
    )


def _columns(table: Any) -> set[str]:
    return set() if table is None else {name.lower() for name in table.columns.names}


def _rows(table: Any, sources: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """Our columns, each from the first of its `sources` that the table has."""
    rows = pd.DataFrame(index=range(len(table.data)))
    for ours, theirs in sources.items():
        if name := next((name for name in theirs if name in _columns(table)), None):
            values = np.asarray(table.data[name])
            values = np.ma.masked_where(values == table.columns[name].null, values)
            rows[ours] = convert(as_series(values), name, _ROW_COLUMNS[ours])
    return rows


def _spectrum_table(path: Path, hdus: Any, table: Any) -> SpectrumFile:
    header = table.header.copy()
    header.extend(hdus[0].header, unique=True)
    if (medium := headers.medium(header)) is None:
        raise BadInputError("has no MEDIUM keyword (air or vacuum), which is worth 83 km/s")
    arrays = [table.data[name] for name in ("wavelength", "flux", "flux_err")]
    if arrays[1].ndim == 1 and arrays[1].dtype != object:  # one spectrum, a pixel to a row
        arrays, rows = [array[None] for array in arrays], pd.DataFrame({"name": [path.name]})
    else:
        rows = _rows(table, {name: [name] for name in _ROW_COLUMNS if name != "shot_id"})
    ra, dec = headers.position(header)
    power = headers.number(header, "SPEC_RES")
    high = headers.text(header, "RESCLASS") == "high" or (power or 0) >= HIGH_RESOLVING_POWER
    common: dict[str, Any] = {
        "instrument": headers.text(header, "INSTRUME") or "unknown",
        "resolving_power": power if power and power > 0 else None,
        "frame": headers.frame(header) or Frame.UNKNOWN,
        "mjd": headers.mid_exposure(header),
    }
    # The header's position is the field's. It gives the barycentric correction, but no star's id.
    if ra is not None and dec is not None and "ra" not in rows and "barycorr" not in rows:
        mjds = rows.get("mjd", pd.Series(common["mjd"], rows.index, dtype=float))
        site = headers.site(header)
        by_date = {
            mjd: correction(common["frame"], ra, dec, mjd, site) for mjd in mjds.dropna().unique()
        }
        rows["barycorr"] = mjds.map(by_date)
        if len(rows) == 1:
            common |= {"ra": ra, "dec": dec}
    resolution = Resolution.HIGH if high else Resolution.LOW
    wavelength, flux, error = arrays
    return SpectrumFile(
        wavelength, flux, error, rows, medium, headers.site(header), common, resolution
    )


def _one_spectrum(
    path: Path, header: Any, arrays: Sequence[Floats], **common: object
) -> SpectrumFile:
    """LAMOST and SDSS give inverse variances, on heliocentric vacuum wavelengths."""
    wavelength, flux, ivar = (np.array(array, float).reshape(1, -1) for array in arrays)
    ra, dec = headers.position(header)
    error = np.where(ivar > 0, ivar, np.nan) ** -0.5
    rows = pd.DataFrame({"name": [path.name], "ra": ra, "dec": dec})
    medium = headers.medium(header) or Medium.VACUUM
    return SpectrumFile(
        wavelength, flux, error, rows, medium, None, {"frame": Frame.HELIOCENTRIC, **common}
    )


def _sdss(path: Path, header: Any, data: Any) -> SpectrumFile:
    wavelength = 10 ** np.array(data["loglam"], float)
    widths = data["wdisp"][(wavelength < 5700) & (data["wdisp"] > 0)]  # σ, in steps of 1e-4 dex
    power = 1e4 / (np.log(10) * FWHM_PER_SIGMA * float(np.median(widths))) if len(widths) else None
    arrays = wavelength, data["flux"], data["ivar"]
    mjd = headers.mid_exposure(header)
    return _one_spectrum(path, header, arrays, instrument="SDSS", resolving_power=power, mjd=mjd)


def _lamost(path: Path, primary: Any, table: Any) -> SpectrumFile:
    if primary.data is None:
        arrays = [table.data[name] for name in ("wavelength", "flux", "ivar")]
    else:
        arrays = [headers.wavelength_scale(primary.header, primary.shape[1]), *primary.data[:2]]
    date = headers.text(primary.header, "DATE-OBS")
    return _one_spectrum(
        path,
        primary.header,
        arrays,
        instrument="LAMOST",
        resolving_power=LAMOST_RESOLVING_POWER,
        object=headers.text(primary.header, "DESIG"),
        mjd=_mjd(pd.Timestamp(date)) if date else None,
    )


def _mjd(utc: datetime) -> float:
    return (utc - datetime(1858, 11, 17)).total_seconds() / 86400


def _hetdex_catalogue(hdus: Any, table: Any) -> SpectrumFile:
    """SPEC_OBS is the spectrum before the catalogue's correction for dust."""
    name = "SPEC_OBS" if "SPEC_OBS" in hdus else "SPEC"
    flux, error = hdus[name].data, hdus[f"{name}_ERR"].data
    if flux.shape[1] != len(virus.WAVELENGTH):
        flux, error = flux.T, error.T
    if table is None:
        raise BadInputError("has spectra but no table of their sources")
    return _hetdex(flux, error, table)


def _hetdex(flux: Floats, error: Floats, table: Any) -> SpectrumFile:
    """In these files `source_id` is HETDEX's own or of an unstated Gaia release: only a name."""
    sources = {name: [name] for name in ("ra", "dec", "mjd")}
    sources |= {
        "name": ["source_name", "id", "source_id", "detectid"],
        "object": ["shotid", "obs_id"],
    }
    rows = _rows(table, sources)
    if flux.shape != (len(rows), len(virus.WAVELENGTH)) or "object" not in rows:
        raise BadInputError("does not give 1036 pixels and a shot for each row of its table")
    shot = rows.pop("object").str.replace(r"\D", "", regex=True)
    rows["shot_id"] = convert(shot, "shotid", "id")
    rows["name"] = shot + ":" + rows.get("name", (rows.index + 1).astype(str))
    if "mjd" not in rows:  # local midnight is within 0.4 km/s of any hour of the night
        rows["mjd"] = (pd.to_datetime(shot.str[:8]) + pd.Timedelta(hours=7)).map(_mjd)
    keep = np.ones(len(rows), bool)
    if "source_type" in _columns(table):
        keep &= np.char.strip(np.asarray(table.data["source_type"], str)) == "star"
    if "flag" in _columns(table):
        keep &= table.data["flag"] != 0
    if not keep.all():
        flux, error, rows = flux[keep], error[keep], rows[keep]
    common = {
        "instrument": virus.NAME,
        "resolving_power": virus.RESOLVING_POWER,
        "frame": Frame.TOPOCENTRIC,
    }
    return SpectrumFile(virus.WAVELENGTH[None], flux, error, rows, Medium.AIR, HET, common)
