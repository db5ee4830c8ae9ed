"""A library of real low-resolution spectra, with labels on the high-resolution scale."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from fibrecat.analysis.rv.labels import HIGH, LABELS, LOW, RANGES, completed
from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.errors import BadInputError
from fibrecat.core.spectrum import Spectrum

ASSUMED_SNR, FEWEST_STARS = 100, 20
OWN = ["teff", "logg", "feh"]
# Errors of the library's own labels, or of the usual abundances; and of high-resolution values.
ROUGH = {"teff": 120.0, "logg": 0.3, "feh": 0.16, "alpha_fe": 0.11, "c_fe": 0.25}
PRECISE = {"teff": 70.0, "logg": 0.15, "feh": 0.06, "alpha_fe": 0.07, "c_fe": 0.15}
DISCORDANT = 3.5  # in ROUGH errors: a high-resolution value so far off may be another star's
# Stars beyond the syntheses are averaged between these temperatures, in K.
HOT_STEPS = (7900, 8600, 9500, 10500, 12000, 15000, 20000, 27000, 60000)
COOL_STEPS = (2000, 3250, 3500, 3700, 3850)
SUPERGIANTS_BELOW, DWARFS_ABOVE = 2.8, 3.0  # log g, for hot and for cool stars


@dataclass(frozen=True)
class Library:
    """Spectra near rest, on one grid in air, with their Teff, log g and [Fe/H] in `labels`.

    `precise` has, row for row, any of the model's labels from high-resolution spectra.
    """

    wavelength: Floats
    flux: Floats
    labels: Floats
    fwhm: float
    precise: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        if self.precise is not None and len(self.precise) != len(self.flux):
            raise BadInputError(
                f"The library has {len(self.flux)} spectra, and its high-resolution labels have "
                f"{len(self.precise)} rows. They must match row for row."
            )

    def where(self, keep: Mask) -> Library:
        precise = None if self.precise is None else self.precise[keep]
        return replace(self, flux=self.flux[keep], labels=self.labels[keep], precise=precise)

    def within_the_syntheses(self) -> tuple[list[Spectrum], Floats, Floats]:
        """Those stars' spectra, their best labels, and the errors of those."""
        own = pd.DataFrame(self.labels, columns=OWN)
        precise = own[[]] if self.precise is None else self.precise.reset_index(drop=True)
        precise = precise.reindex(columns=LABELS)
        differences = precise[OWN] - own
        discordant = (differences.abs() > DISCORDANT * pd.Series(ROUGH)[OWN]).any(axis=1)
        precise.loc[discordant] = np.nan
        best = precise.fillna(own + differences.median().fillna(0))
        errors = np.where(precise.notna(), [*PRECISE.values()], [*ROUGH.values()])
        keep = best["teff"].between(*RANGES["teff"]) & best["feh"].between(*RANGES["feh"])
        keep = (keep & best["logg"].notna()).to_numpy()
        if keep.sum() < FEWEST_STARS:
            raise BadInputError(
                f"The library has {keep.sum()} labelled stars within the model's range, and a "
                f"correction needs {FEWEST_STARS}."
            )
        flux = np.where(self.flux > 0, self.flux, np.nan)[keep]
        noise = np.sqrt(flux * np.nanmedian(flux, axis=1, keepdims=True)) / ASSUMED_SNR
        spectra = [Spectrum("", self.wavelength, *pair) for pair in zip(flux, noise, strict=True)]
        return spectra, completed(best[keep]).clip(LOW, HIGH), errors[keep]

    def beyond_the_syntheses(self, wavelength: Floats) -> tuple[Floats, Floats]:
        """Mean spectra of hotter and of cooler stars, by temperature and gravity."""
        return (
            self._means(wavelength, HOT_STEPS, SUPERGIANTS_BELOW),
            self._means(wavelength, COOL_STEPS, DWARFS_ABOVE),
        )

    def _means(self, wavelength: Floats, steps: tuple[int, ...], parting_logg: float) -> Floats:
        teff, logg, _ = self.labels.T
        whole, compact = (self.flux > 0).mean(axis=1) > 0.95, logg > parting_logg
        bins = [whole & (teff > low) & (teff <= high) for low, high in pairwise(steps)]
        groups = [group & side for group in bins for side in (compact, ~compact)]
        means = [self._mean(wavelength, self.flux[group]) for group in groups if group.any()]
        return np.array(means, np.float32).reshape(-1, len(wavelength))

    def _mean(self, wavelength: Floats, flux: Floats) -> Floats:
        rows = [np.interp(wavelength, self.wavelength[row > 0], row[row > 0]) for row in flux]
        logs = np.log(rows).mean(axis=0)
        return np.asarray(np.exp(logs - logs.mean()))
