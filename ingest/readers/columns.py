"""Spectra in tables: a pixel, an order or a whole spectrum to a row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fibrecat.core.spectrum import Frame, Medium, Resolution
from fibrecat.core.wavelengths import C_KMS
from fibrecat.ingest.readers import conventions, headers
from fibrecat.ingest.readers.axes import as_lengths
from fibrecat.ingest.readers.contents import (
    Contents,
    Pixels,
    Row,
    are_orders,
    as_floats,
    end_to_end,
)
from fibrecat.ingest.readers.headers import Header
from fibrecat.ingest.readers.noise import bad_pixels, named_errors
from fibrecat.ingest.readers.pixels import check_length
from fibrecat.ingest.readers.roles import Roles, find_roles, key_of
from fibrecat.ingest.readers.rows import Columns

ROW_SOURCES = {
    "name": "name",
    "object": "object",
    "source_id": "source_id gaia_dr3_source_id gaia_source_id gaia_dr2_source_id",
    "gaia_release": "gaia_release",
    "ra": "ra objra",
    "dec": "dec objdec",
    "mjd": "mjd",
    "barycorr": "barycorr",
    "resolving_power": "resolving_power",
}
EXPORTED = {"shot_id": "shot_id", "flags": "flags"}
SDSS_STEP = 1e-4  # dex


def from_fits_tables(hdus: Any) -> Contents | None:
    found = []
    for hdu in hdus:
        if not hdu.is_image and hdu.size:
            columns = Columns.of_fits(hdu)
            is_ours = columns.place("flux_err") is not None
            order = (hdu.header, hdus[0].header) if is_ours else (hdus[0].header, hdu.header)
            found.append(from_columns(columns, headers.Merged(*order), is_fits=True))
    return combined([contents for contents in found if contents])


def from_astropy_tables(tables: Sequence[Any]) -> Contents | None:
    found = [from_columns(Columns.of_astropy(t), _keywords(t.meta)) for t in tables if len(t)]
    return combined([contents for contents in found if contents])


def _keywords(meta: dict[str, Any]) -> Header:
    inner = meta.get("header") if isinstance(meta.get("header"), dict) else {}
    cards = {str(key).upper(): value for key, value in {**(inner or {}), **meta}.items()}
    return cards | {"COMMENT": cards.get("COMMENTS") or cards.get("DESCRIPTION") or ""}


def combined(found: Sequence[Contents]) -> Contents | None:
    """Extensions that lie side by side are arms of one spectrum. Of others, the first is read."""
    if len(found) < 2:
        return found[0] if found else None
    first = found[0]
    if all(contents.count == 1 and contents.medium is first.medium for contents in found):
        arms = [contents.pixels(0) for contents in found]
        if are_orders([arm.wavelength for arm in arms]):
            return replace(first, pixels=lambda _: end_to_end(arms))
    return replace(first, notes=(f"has {len(found)} extensions of spectra; the first is read",))


def from_columns(columns: Columns, header: Header, *, is_fits: bool = False) -> Contents | None:
    if (roles := find_roles(columns.fields)) is None:
        return None
    flux = columns.values(roles.flux)
    # A column with one value for each spectrum, such as its S/N or flags, says nothing of pixels.
    roles = replace(
        roles,
        error=_if_shaped_like(columns, roles.error, flux),
        quality=_if_shaped_like(columns, roles.quality, flux),
    )
    contents = _laid_out(columns, roles, header)
    field = columns.fields[roles.wavelength]
    common: Row = {"frame": frame} if (frame := conventions.column_frame(field)) else {}
    medium, custom = conventions.column_medium(field), None
    if not medium and is_fits and field.ucd.startswith("em.wl"):
        # Without obs.atmos this means vacuum, but only ESO's archive holds writers to that.
        medium, custom = Medium.VACUUM if "PRODCATG" in header else None, Medium.VACUUM
    if _is_on_sdss_grid(columns, roles):
        custom = Medium.VACUUM
        contents = replace(contents, customary_frame=Frame.HELIOCENTRIC)
    if resolution := headers.text(header, "RESCLASS"):
        common["resolution"] = Resolution.HIGH if resolution == "high" else Resolution.LOW
    is_repacked = columns.place("flux_err") is not None
    return replace(contents, common=common, medium=medium, custom=custom, is_repacked=is_repacked)


def _if_shaped_like(columns: Columns, place: int | None, flux: Any) -> int | None:
    if place is None or (values := columns.values(place)).dtype.kind in "SU":
        return None
    is_alike = values.ndim == flux.ndim and (values.dtype == object) == (flux.dtype == object)
    return place if is_alike else None


def _laid_out(columns: Columns, roles: Roles, header: Header) -> Contents:
    flux = columns.values(roles.flux)
    if flux.ndim == 1 and flux.dtype != object:
        check_length(len(flux))
        return Contents(header, 1, lambda _: _pixels(columns, roles, slice(None)))
    is_export = "RELEASE" in header and "RESCLASS" in header
    sources = ROW_SOURCES | (EXPORTED if is_export else {})
    names_stars = columns.place("name object source_id ra mangaid") is not None
    if 1 < len(flux) < 500 and not names_stars and are_orders(columns.values(roles.wavelength)):
        orders = [_pixels(columns, roles, i) for i in range(len(flux))]
        return Contents(header, 1, lambda _: end_to_end(orders))

    def pixels(i: int) -> Pixels:
        found = _pixels(columns, roles, i)
        if to_rest is None:
            return found
        return replace(found, wavelength=found.wavelength * (1 + to_rest[i] / C_KMS))

    def rows(part: slice) -> list[Row]:
        return columns.rows(sources, np.arange(part.start, part.stop))

    # MaStar takes each star's velocity out of its wavelengths.
    to_rest = columns.get("heliov") if columns.place("mangaid") is not None else None
    return Contents(header, len(flux), pixels, rows, mapped=[flux], is_export=is_export)


def _pixels(columns: Columns, roles: Roles, row: int | slice) -> Pixels:
    def read(place: int) -> Any:
        check_length(np.size(values := columns.values(place)[row]))
        return as_floats(values)

    wavelength = as_lengths(read(roles.wavelength), columns.fields[roles.wavelength].unit)
    flux, error = read(roles.flux), None
    if roles.error is not None:
        error = named_errors(columns.fields[roles.error].name, read(roles.error), flux)
    if roles.quality is not None and len(quality := read(roles.quality)) == len(flux):
        flux[bad_pixels(columns.fields[roles.quality].name, quality)] = np.nan
    return Pixels(wavelength, flux, error)


def _is_on_sdss_grid(columns: Columns, roles: Roles) -> bool:
    """Inverse variances at steps of 10⁻⁴ dex are the mark of SDSS's pipeline, and LAMOST's."""
    if roles.error is None or key_of(columns.fields[roles.error].name) != "ivar":
        return False
    values = columns.values(roles.wavelength)
    first = as_lengths(as_floats(values if np.ndim(values[0]) == 0 else values[0])[:500])
    if len(first) < 2 or not (first > 0).all():
        return False
    return bool(np.allclose(np.diff(np.log10(first)), SDSS_STEP, rtol=0.01))
