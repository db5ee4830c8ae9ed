"""The browser's spectra and models, on the map's rest wavelengths. It normalises them itself."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from fibrecat.analysis.candidates.features import WINDOW
from fibrecat.analysis.rv.labels import HIGH, LOW, RANGES, completed
from fibrecat.analysis.rv.model import LowResolutionModel
from fibrecat.analysis.rv.templates import VIRUS, Templates
from fibrecat.core import virus
from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.continuum import filled
from fibrecat.core.flags import ONLY_PARAMETERS
from fibrecat.core.wavelengths import C_KMS, FWHM_PER_SIGMA
from fibrecat.db.bulk import array_cursor
from fibrecat.db.connection import Connection
from fibrecat.reports.sample import Sample

MEAN_LEVEL, BAD_LEVEL = 1000, -32768  # a flux is a 16-bit integer, scaled to this mean
LEAST_BLUR_ANGSTROM = 2.0  # a spectrum within this of VIRUS's FWHM, in quadrature, is left as it is
RESAMPLED_BY = ["spectrum_id", "rest_shift", "resolving_power"]
MODELLED = ["teff", "logg", "feh", "alpha_fe", "c_fe", "c_fe_err"]


def rest_shifts(sample: Sample) -> pd.Series:
    """Each visit's velocity in its file's frame, in km/s: its own if trusted, or its star's."""
    visits = sample.visits
    is_trusted = (visits["flags"].fillna(-1).to_numpy(int) & ~int(ONLY_PARAMETERS)) == 0
    of_star = sample.stars["rv"].to_numpy()[visits["star"]] - visits["barycorr"]
    return visits["shift"].where(is_trusted).fillna(of_star).fillna(visits["shift"])


def flux_levels(connection: Connection, visits: Mapping[str, Floats]) -> Ints:
    """A row for each visit, at rest by its `rest_shift`, and no sharper than VIRUS's spectra.

    This reads fluxes alone, which is three times as fast as `load_spectra` and `rest_frame`.
    """
    cursor = array_cursor(connection)
    rows = cursor.execute(
        """SELECT grid_id, flux FROM unnest(%b::bigint[]) WITH ORDINALITY AS i (spectrum_id, place)
           JOIN store.spectrum_data USING (spectrum_id) ORDER BY place""",
        [visits["spectrum_id"].astype(int).tolist()],
    ).fetchall()
    query = "SELECT grid_id, wavelength FROM store.grids WHERE grid_id = ANY(%s)"
    stored = cursor.execute(query, [list({grid_id for grid_id, _ in rows})])
    grids = {grid_id: wavelength.astype(float) for grid_id, wavelength in stored}
    observed = np.outer(1 + np.nan_to_num(visits["rest_shift"]) / C_KMS, WINDOW)
    blurs = np.sqrt((VIRUS.fwhm**2 - (virus.QUOTED_AT / visits["resolving_power"]) ** 2).clip(0))
    flux = np.empty(observed.shape, np.float32)
    for row, ((grid_id, pixels), blur) in enumerate(zip(rows, blurs, strict=True)):
        if blur > LEAST_BLUR_ANGSTROM:
            pixels = _blurred(grids[grid_id], pixels, blur)
        flux[row] = np.interp(observed[row], grids[grid_id], pixels, np.nan, np.nan)
    return _levels(flux)


def _blurred(wavelength: Floats, flux: Floats, fwhm_angstrom: float) -> Floats:
    middle = np.searchsorted(wavelength, virus.QUOTED_AT).clip(1, len(flux) - 1)
    step_angstrom = max(wavelength[middle] - wavelength[middle - 1], 0.05)
    sigma_pixels, is_good = fwhm_angstrom / FWHM_PER_SIGMA / step_angstrom, np.isfinite(flux)
    smooth = gaussian_filter1d(filled(wavelength, flux, is_good), sigma_pixels, mode="nearest")
    return np.where(is_good, smooth, np.nan)


def _levels(flux: Floats) -> Ints:
    is_bad = ~np.isfinite(flux)
    flux[is_bad] = 0
    total = np.abs(flux).sum(axis=1, keepdims=True)
    flux /= np.where(total > 0, total, 1)
    flux *= np.float32(MEAN_LEVEL) * np.count_nonzero(~is_bad, axis=1, keepdims=True)
    levels = flux.round().clip(BAD_LEVEL + 1, -BAD_LEVEL - 1).astype("<i2")
    levels[is_bad] = BAD_LEVEL
    return np.asarray(levels)


@dataclass(frozen=True)
class Models:
    """A model is a weighted sum of the rows of `basis`, so a star needs only its weights."""

    templates: Templates

    @classmethod
    def of(cls, model: LowResolutionModel) -> "Models":
        return cls(model.templates(VIRUS))

    @property
    def basis(self) -> Floats:
        wavelength = self.templates.wavelength
        return np.array([np.interp(WINDOW, wavelength, row) for row in self.templates.basis], "<f4")

    def weights(self, stars: pd.DataFrame) -> Floats:
        """NaN for a star without parameters, or hotter or cooler than the models."""
        labels = completed(stars.assign(c_fe=stars["c_fe"].where(stars["c_fe_err"].notna())))
        is_known = (
            np.isfinite(labels).all(axis=1) & stars["teff"].between(*RANGES["teff"]).to_numpy()
        )
        weights = np.full((len(stars), len(self.templates.basis)), np.nan, "<f4")
        features = self.templates.network(labels[is_known].clip(LOW, HIGH))
        weights[is_known] = features @ self.templates.mixing
        return weights


def modelled_labels(sample: Sample) -> pd.DataFrame:
    """Each star's parameters or, where it has none, the flagged fit of its best visit."""
    stars = sample.stars
    fits = sample.visits.set_index("spectrum_id").loc[stars["spectrum_id"], MODELLED]
    return stars[MODELLED].where(stars["teff"].notna(), fits.set_index(stars.index), axis=0)
