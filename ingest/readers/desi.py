"""DESI's coadd, spectra and cframe files: arms as images, with a row for each target."""

from typing import Any

import numpy as np

from fibrecat.core.spectrum import Frame, Medium
from fibrecat.core.wavelengths import FWHM_PER_SIGMA
from fibrecat.ingest.readers.contents import Contents, Pixels, Row, as_floats, end_to_end
from fibrecat.ingest.readers.noise import from_inverse_variance
from fibrecat.ingest.readers.rows import Columns, column_names

SOURCES = {
    "name": "targetid",
    "ra": "target_ra",
    "dec": "target_dec",
    "mjd": "mean_mjd mjd",
    "source_id": "ref_id",
    "gaia_release": "ref_cat",
}
RELEASES = {"G2": "dr2", "G3": "dr3", "GE": "dr3"}
QUOTED_AT, TYPICAL_RESOLVING_POWER = 4700.0, 2600.0


def from_desi(hdus: Any) -> Contents | None:
    names = {hdu.name for hdu in hdus}
    parts = ("WAVELENGTH", "FLUX", "IVAR")
    arms = [arm for arm in ("B_", "R_", "Z_", "") if all(arm + part in names for part in parts)]
    table = next((hdu for hdu in hdus if arms and "targetid" in column_names(hdu)), None)
    if table is None:
        return None
    targets = Columns.of_fits(table)
    kinds = targets.get("objtype")
    chosen = np.arange(len(table.data))
    if kinds is not None:
        chosen = chosen[np.char.strip(kinds) == b"TGT"]

    def arm_of(arm: str, row: int) -> Pixels:
        flux, ivar = (as_floats(hdus[arm + name].data[row]) for name in ("FLUX", "IVAR"))
        if f"{arm}MASK" in names:
            ivar[hdus[f"{arm}MASK"].data[row] != 0] = 0
        return Pixels(as_floats(hdus[f"{arm}WAVELENGTH"].data), flux, from_inverse_variance(ivar))

    def rows(part: slice) -> list[Row]:
        found = targets.rows(SOURCES, chosen[part])
        for row, i in zip(found, chosen[part], strict=True):
            row["gaia_release"] = RELEASES.get(row.get("gaia_release", ""))
            row["source_id"] = row.get("source_id") if row["gaia_release"] else None
            row["resolving_power"] = _resolving_power(hdus, arms[0], i)
        return found

    return Contents(
        hdus[0].header,
        len(chosen),
        lambda i: end_to_end([arm_of(arm, chosen[i]) for arm in arms]),
        rows,
        {"instrument": "DESI", "frame": Frame.BARYCENTRIC},
        Medium.VACUUM,
        mapped=[hdus[f"{arms[0]}FLUX"].data],
    )


def _resolving_power(hdus: Any, arm: str, row: int) -> float:
    """From the width of the resolution matrix's band, near the middle of the fitted range."""
    if f"{arm}RESOLUTION" not in hdus:
        return TYPICAL_RESOLVING_POWER
    wavelength = hdus[f"{arm}WAVELENGTH"].data
    i = int(np.clip(np.searchsorted(wavelength, QUOTED_AT), 50, len(wavelength) - 50))
    profile = np.median(hdus[f"{arm}RESOLUTION"].data[row, :, i - 50 : i + 50], axis=1)
    if not profile.max() > 0:
        return TYPICAL_RESOLVING_POWER
    sigma = profile.sum() / profile.max() / np.sqrt(2 * np.pi) * (wavelength[i + 1] - wavelength[i])
    return float(wavelength[i] / (FWHM_PER_SIGMA * sigma))
