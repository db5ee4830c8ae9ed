"""Reference tables: star names, isochrones and the labels of a spectral library."""

from pathlib import Path

import numpy as np
import pandas as pd

from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError, naming, parsing
from fibrecat.ingest.readers.tables import Column, match_table, read_table, require_columns

ISOCHRONE = {
    "logte": Column("logte"),
    "logg": Column("logg"),
    "age": Column("logage log age"),  # older tables say log(age/yr)
    "z": Column("zini z"),
}
LIBRARY = {name: Column(name) for name in ("teff", "logg", "feh")}
PRECISE = {name: Column(f"hr{name}") for name in ("teff", "logg", "feh", "rv")}
PRECISE |= {"alpha_fe": Column("hrmgfe"), "c_fe": Column("hrcfe")}


def read_isochrones(path: Path) -> list[pd.DataFrame]:
    """Teff and log g along each isochrone of a PARSEC table, up to the asymptotic giant branch."""
    with naming(path):
        table = require_columns(read_table(path, ISOCHRONE), "logte", "logg")
        table = table[table["logg"].between(0, 5.3) & table["logte"].between(3.5, 5)]
        if table.empty:
            raise BadInputError("has no row with the logTe and logg of a star")
    table = table.reindex(columns=list(ISOCHRONE)).assign(teff=10 ** table["logte"])
    return [part[["teff", "logg"]] for _, part in table.groupby(["z", "age"], dropna=False)]


def read_library(path: Path) -> tuple[Floats, Floats, Floats]:
    """Arrays `wave` and `flux` in an `.npz`, and teff, logg and feh in the `.csv` beside it."""
    with naming(path), parsing("a library of spectra"), np.load(path) as file:
        wavelength, flux = file["wave"].astype(float), file["flux"].astype(float)
    with naming(beside := path.with_suffix(".csv")):
        table = read_table(beside, LIBRARY | {"name": Column("name", "text")})
        if len(require_columns(table, *LIBRARY)) != len(flux):
            raise BadInputError(f"has {len(table)} rows, for {len(flux)} spectra")
    return wavelength, flux, table[list(LIBRARY)].to_numpy()


def read_precise_labels(path: Path) -> pd.DataFrame:
    """A library's labels from high-resolution spectra, row for row. Suspect rows are NaN."""
    with naming(path):
        others = {"suspect": Column("hrsuspect", "text")}
        table = require_columns(match_table(path, PRECISE | others).table, "feh")
    table = table.reindex(columns=[*PRECISE, "suspect"])
    is_suspect = table.pop("suspect").astype("string").str.lower().isin(["true", "t", "1", "1.0"])
    return table.mask(is_suspect, axis=0).astype(float).reset_index(drop=True)
