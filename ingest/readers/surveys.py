"""The native files of LAMOST, SDSS, SDSS-V's Milky Way Mapper and GALAH."""

from dataclasses import replace
from typing import Any

import numpy as np

from fibrecat.core.errors import BadInputError
from fibrecat.core.spectrum import Frame, Medium
from fibrecat.core.wavelengths import C_KMS, FWHM_PER_SIGMA
from fibrecat.ingest.readers import dates, headers
from fibrecat.ingest.readers.axes import as_lengths, wavelength_axis
from fibrecat.ingest.readers.cells import IDENTIFIER, as_id, release_in
from fibrecat.ingest.readers.contents import Contents, Pixels, Row, as_floats, end_to_end
from fibrecat.ingest.readers.headers import Header
from fibrecat.ingest.readers.noise import from_inverse_variance
from fibrecat.ingest.readers.rows import Columns, column_names, first_table

LAMOST_LOW, LAMOST_MEDIUM, BOSS, HERMES = 1800.0, 7500.0, 1800.0, 28_000.0  # resolving powers
FINEST_LOW_STEP = 1e-4  # in ln λ: LAMOST's steps are 2.3e-4 at low resolution and 2.3e-5 at medium


def _weighted(wavelength: Any, flux: Any, ivar: Any) -> Pixels:
    if not ((weights := as_floats(ivar)) > 0).any():
        raise BadInputError("has no good pixel")
    lengths = as_lengths(as_floats(wavelength))
    return Pixels(lengths, as_floats(flux), from_inverse_variance(weights))


def _one(header: Header, pixels: Pixels, **common: Any) -> Contents:
    """LAMOST's and SDSS's wavelengths are heliocentric, in vacuum."""
    common = {"frame": Frame.HELIOCENTRIC, "object": None} | common
    return Contents(header, 1, lambda _: pixels, common=common, medium=Medium.VACUUM)


def _gaia_id(header: Header, *keys: str) -> Row:
    for key in keys:
        text = headers.text(header, key) or ""
        if IDENTIFIER.fullmatch(text) and (source_id := as_id(text, key, 1)):
            return {"source_id": source_id, "gaia_release": release_in(key)}
    return {}


def from_sdss(hdus: Any) -> Contents | None:
    names, header = column_names(table := first_table(hdus)), hdus[0].header
    is_sdss = "wdisp" in names or "SDSS" in (headers.text(header, "TELESCOP") or "")
    if not is_sdss or not {"loglam", "flux", "ivar"} <= names or table.data["flux"].ndim > 1:
        return None
    pixels, power = _weighted(*(table.data[name] for name in ("loglam", "flux", "ivar"))), None
    if "wdisp" in names:  # σ, in steps of 1e-4 dex
        widths = table.data["wdisp"][(pixels.wavelength < 5700) & (table.data["wdisp"] > 0)]
        if len(widths):
            power = 1e4 / (np.log(10) * FWHM_PER_SIGMA * float(np.median(widths)))
    return _one(header, pixels, instrument="SDSS", resolving_power=power)


def from_lamost(hdus: Any) -> Contents | None:
    header, primary = hdus[0].header, hdus[0]
    if headers.text(header, "TELESCOP") != "LAMOST":
        return None
    tables = [hdu for hdu in hdus if hdu.size and {"flux", "ivar"} <= column_names(hdu)]
    if any(len(table.data) > 1 and table.data["flux"].ndim > 1 for table in tables):
        return None  # someone's collection of its spectra
    if tables:
        coadds = [table for table in tables if "COADD" in table.name]
        groups = _lamost_exposures(coadds or tables)
    elif primary.size and len(primary.shape) == 2:
        scale = wavelength_axis(header, primary.shape[1])
        groups = {} if scale is None else {"": _weighted(scale, *primary.data[:2])}
    else:
        return None
    if not groups:
        return None
    spectra, names = list(groups.values()), list(groups)
    is_medium = np.nanmedian(np.abs(np.diff(np.log(spectra[0].wavelength)))) < FINEST_LOW_STEP
    contents = _one(
        header,
        spectra[0],
        instrument="LAMOST",
        resolving_power=LAMOST_MEDIUM if is_medium else LAMOST_LOW,
        object=headers.text(header, "DESIG"),
        mjd=dates.calendar_date(header)[0],
    )
    if len(spectra) == 1:
        return contents
    star = {"ra": headers.number(header, "RA"), "dec": headers.number(header, "DEC")}
    rows = [star | {"name": f"{headers.text(header, 'OBSID', 'DESIG')}:{n}"} for n in names]
    return replace(contents, count=len(rows), pixels=spectra.__getitem__, rows=rows.__getitem__)


def _lamost_exposures(tables: list[Any]) -> dict[str, Pixels]:
    """At medium resolution each arm has a table: COADD_B and COADD_R, or B-TIME and R-TIME."""
    arms: dict[str, list[Pixels]] = {}
    for table in tables:
        columns = Columns.of_fits(table)
        wavelength, ivar = columns.get("wavelength loglam"), columns.get("ivar")
        if wavelength is None or not (ivar > 0).any():
            continue
        arm = _weighted(wavelength, columns.get("flux"), ivar)
        if (mask := columns.get("pixmask")) is not None:
            arm.flux[as_floats(mask) != 0] = np.nan
        arms.setdefault(table.name.partition("-")[2], []).append(arm)
    return {name: end_to_end(parts) for name, parts in arms.items()}


def from_mapper(hdus: Any) -> Contents | None:
    """mwmStar and mwmVisit. They are shifted to the star's rest frame, which is undone here."""
    header = hdus[0].header
    if "V_ASTRA" not in header:
        return None
    tables = [hdu for hdu in hdus if hdu.size and {"flux", "ivar"} <= column_names(hdu)]
    optical = [hdu for hdu in tables if "APOGEE" not in f"{hdu.name} {hdu.header.get('INSTRMNT')}"]
    if not optical:
        raise BadInputError("holds no BOSS spectrum, and APOGEE's infrared ones are not analysed")
    places = [(hdu, i) for hdu in optical for i in range(len(hdu.data))]
    star = {"ra": headers.number(header, "RA"), "dec": headers.number(header, "DEC")}
    star |= _gaia_id(header, "GAIA3_ID", "GAIA_DR3_SOURCE_ID", "GAIA2_ID", "GAIA_DR2_SOURCE_ID")
    rows = []
    for hdu, i in places:
        (row,) = Columns.of_fits(hdu).rows({"mjd": "mjd"}, [i])
        name = f"{headers.text(header, 'SDSS_ID')}:{hdu.name}:{i + 1}"
        row |= {"name": name} if len(places) > 1 else {}
        rows.append(row | ({"frame": Frame.UNKNOWN} if _taken_out(hdu, i) is None else {}))

    def pixels(place: int) -> Pixels:
        hdu, i = places[place]
        flux = hdu.data["flux"][i]
        if "wavelength" in column_names(hdu):
            rest = as_floats(hdu.data["wavelength"][i])
        else:
            rest = 10 ** (hdu.header["CRVAL"] + hdu.header["CDELT"] * np.arange(len(flux)))
        return _weighted(rest / (1 - (_taken_out(hdu, i) or 0) / C_KMS), flux, hdu.data["ivar"][i])

    common = star | {"instrument": "SDSS", "resolving_power": BOSS, "frame": Frame.HELIOCENTRIC}
    return Contents(header, len(places), pixels, rows.__getitem__, common, Medium.VACUUM)


def _taken_out(hdu: Any, row: int) -> float | None:
    """The velocity in km/s by which a row was shifted. A visit left out of the stack was not."""
    columns = Columns.of_fits(hdu)
    if (stacked := columns.get("in_stack")) is not None and not stacked[row]:
        return 0.0
    velocities = columns.get("xcsao_v_rad v_rad")
    return None if velocities is None or np.isnan(velocities[row]) else float(velocities[row])


def from_galah(hdus: Any) -> Contents | None:
    """One arm. Its errors are relative, and its wavelengths barycentric, in air."""
    header, names = hdus[0].header, [hdu.name.lower() for hdu in hdus]
    is_galah = "GALAH_ID" in header or "GALAH" in (headers.text(header, "ORIGIN") or "")
    if not is_galah or len(hdus) < 2 or len(shape := hdus[0].shape) != 1:
        return None
    if (scale := wavelength_axis(header, shape[0])) is None:
        return None
    flux = as_floats(hdus[0].data)
    relative = hdus[names.index("relative_error") if "relative_error" in names else 1]
    pixels = Pixels(scale, flux, as_floats(relative.data) * np.abs(flux))
    fwhm = headers.number(header, "RES") or 0  # Å
    name = headers.text(header, "OBJ_NAME") or ""
    common = _gaia_id(header, "GAIA_ID")
    if common and name.endswith(str(common["source_id"])):
        common["gaia_release"] = release_in(name)
    if two_mass := headers.text(header, "2MASS_ID"):  # OBJECT is the field
        common["object"] = None if two_mass == "None" else f"2MASS J{two_mass}"
    if frames := sorted(str(frame) for frame in header["COMB?"].values()):
        common["exposure"] = f"GALAH {' '.join(frames)}"  # for files that have been renamed
    common["resolving_power"] = float(np.mean(scale)) / fwhm if 0.05 < fwhm < 1 else HERMES
    common["frame"] = Frame.BARYCENTRIC
    return Contents(header, 1, lambda _: pixels, common=common, medium=Medium.AIR)
