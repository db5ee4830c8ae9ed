"""What the model of the Galaxy is built from: isochrones with Gaia's magnitudes, and a dust map."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError, naming, parsing
from fibrecat.ingest.readers.tables import Column, read_table, require_columns

# Under our names, then PARSEC's and MIST's.
POINTS = {
    "feh": Column("fehinit mh feh"),
    "log_age": Column("logage log10isochroneageyr"),
    "initial_mass": Column("initialmass mini"),
    "star_mass": Column("starmass mass"),
    "log_teff": Column("logteff logte"),
    "log_g": Column("logg"),
    "G": Column("g gmag gaiagedr3"),
    "BP": Column("bp gbpmag gaiabpedr3"),
    "RP": Column("rp grpmag gaiarpedr3"),
}
METALS_STEP = 0.01  # PARSEC's [M/H] wavers in its last digits


def read_points(paths: Sequence[Path]) -> pd.DataFrame:
    """`POINTS`, from tables or from the arrays of `.npz` files."""
    table = pd.concat(map(_points, paths), ignore_index=True)
    return table.assign(feh=(table["feh"] / METALS_STEP).round() * METALS_STEP)


def _points(path: Path) -> pd.DataFrame:
    with naming(path):
        if path.suffix == ".npz":
            with parsing("a file of arrays"), np.load(path) as file:
                table = pd.DataFrame({name: file[name] for name in POINTS if name in file})
        else:
            table = read_table(path, POINTS)
        table = require_columns(table, *POINTS)[list(POINTS)].astype(float).dropna()
        if not table["log_teff"].between(3.6, 3.9).any() or table["log_age"].max() > 11:
            raise BadInputError("has no whole row of an FGK star, with log Teff and log age")
    return table


def read_dust(path: Path) -> Floats:
    """E(B−V) from a Galactic HEALPix map, in nested order."""
    from astropy.io import fits
    from astropy_healpix import HEALPix

    with naming(path), parsing("a HEALPix map"):
        table, header = fits.getdata(path, 1, header=True)
        values, sky = np.ravel(table.field(0)).astype(float), HEALPix(header["NSIDE"])
        if not header.get("COORDSYS", "G").upper().startswith("G"):
            raise BadInputError(f"has COORDSYS {header['COORDSYS']}, but must be Galactic")
        if len(values) != sky.npix or not (values > -1).all():
            raise BadInputError("has no value for some of the sky")
        is_ring = header["ORDERING"].upper() == "RING"
        return values[sky.nested_to_ring(np.arange(sky.npix))] if is_ring else values
