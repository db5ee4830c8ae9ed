"""The browser's spectra and models, on the map's rest wavelengths. It normalises them itself."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fibrecat.analysis.candidates.blurring import blur_to_virus, blurred
from fibrecat.analysis.candidates.features import WINDOW
from fibrecat.analysis.rv.labels import HIGH, LOW, RANGES, completed
from fibrecat.analysis.rv.model import LowResolutionModel
from fibrecat.analysis.rv.templates import VIRUS, Templates
from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.flags import ONLY_PARAMETERS
from fibrecat.core.wavelengths import C_KMS
from fibrecat.db.connection import Connection
from fibrecat.db.grids import load_grids
from fibrecat.db.sent_pixels import pixels_in, sender
from fibrecat.reports.sample import Sample

MEAN_LEVEL, BAD_LEVEL = 1000, -32768  # a flux is a 16-bit integer, scaled to this mean
RESAMPLED_BY = ["spectrum_id", "rest_shift", "resolving_power"]
MODELLED = ["teff", "logg", "feh", "alpha_fe", "c_fe", "c_fe_err"]


def rest_shifts(sample: Sample) -> pd.Series:
    """Each visit's velocity in its file's frame, in km/s: its own if trusted, or its star's."""
    visits = sample.visits
    is_trusted = (visits["flags"].fillna(-1).to_numpy(int) & ~int(ONLY_PARAMETERS)) == 0
    of_star = sample.stars["rv"].to_numpy()[visits["star"]] - visits["barycorr"]
    return visits["shift"].where(is_trusted).fillna(of_star).fillna(visits["shift"])


class Fluxes:
    """A reader of stored spectra, which threads may share."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._sent = connection, sender(connection)

    def levels(self, visits: Mapping[str, Floats]) -> Ints:
        """A row for each visit, at rest by its `rest_shift`, and no sharper than VIRUS's."""
        spectra = self._read(visits["spectrum_id"].astype(int).tolist())
        observed = np.outer(1 + np.nan_to_num(visits["rest_shift"]) / C_KMS, WINDOW)
        blurs = map(blur_to_virus, visits["resolving_power"].tolist())
        flux = np.empty(observed.shape, np.float32)
        for row, ((wavelength, pixels), blur) in enumerate(zip(spectra, blurs, strict=True)):
            if blur:
                pixels = blurred(wavelength, pixels, np.isfinite(pixels), blur)
            flux[row] = np.interp(observed[row], wavelength, pixels, np.nan, np.nan)
        return _levels(flux)

    def _read(self, spectrum_ids: list[int]) -> list[tuple[Floats, Floats]]:
        """Wavelengths and fluxes, without all else that `load_spectra` would take time over."""
        cursor = self._connection.cursor(binary=True)
        rows = cursor.execute(
            f"""SELECT grid_id, {self._sent("flux")}
                FROM unnest(%b::bigint[]) WITH ORDINALITY AS wanted (spectrum_id, place)
                JOIN store.spectrum_data USING (spectrum_id) ORDER BY place""",
            [spectrum_ids],
        ).fetchall()
        grids = load_grids(self._connection, {grid_id for grid_id, _ in rows}, self._sent)
        return [(grids[grid_id], pixels_in(flux)) for grid_id, flux in rows]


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
    def of(cls, model: LowResolutionModel) -> Models:
        return cls(model.templates(VIRUS))

    @property
    def basis(self) -> Floats:
        wavelength = self.templates.wavelength
        return np.array([np.interp(WINDOW, wavelength, row) for row in self.templates.basis], "<f4")

    def weights(self, labels: Floats) -> Floats:
        """NaN for a row of labels that has one."""
        is_known = np.isfinite(labels).all(axis=1)
        weights = np.full((len(labels), len(self.templates.basis)), np.nan, "<f4")
        weights[is_known] = self.templates.network(labels[is_known]) @ self.templates.mixing
        return weights


def modelled_labels(sample: Sample) -> Floats:
    """Each star's parameters or, where it has none, the flagged fit of its best visit.

    An upper limit on carbon gives way to the usual value. Beyond the models' Teff there is none.
    """
    stars = sample.stars
    fits = sample.visits.set_index("spectrum_id").loc[stars["spectrum_id"], MODELLED]
    rows = stars[MODELLED].where(stars["teff"].notna(), fits.set_index(stars.index), axis=0)
    teff = rows["teff"].where(rows["teff"].between(*RANGES["teff"]))
    carbon = rows["c_fe"].where(rows["c_fe_err"].notna())
    return completed(rows.assign(teff=teff, c_fe=carbon)).clip(LOW, HIGH)
