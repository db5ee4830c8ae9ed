"""The model of the Galaxy: isochrones as weighted cells, and the dust in each direction."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from astropy import units
from astropy_healpix import HEALPix

from fibrecat.analysis import modelfile
from fibrecat.core.arrays import Floats
from fibrecat.core.checksums import file_checksum
from fibrecat.core.errors import naming, parsing

CELL = ("teff", "metals", "logg", "magnitude", "colour", "mass", "weight")
STEPS = {"log_teff": 0.004, "log_g": 0.06, "G": 0.12}
TEFF_RANGE = (3500, 8500)
YOUNG_HALO = 0.02  # the weight of stars under 8 Gyr, at [M/H] of −1 and below
SFD_SCALE = 0.86  # Schlafly & Finkbeiner (2011)
DUST_NSIDE = 32


@dataclass(frozen=True)
class Galaxy:
    """`cells` has the columns of `CELL`, by rising Teff. `dust` is E(B−V) and its scatter."""

    cells: Floats
    dust: Floats

    def reddening(self, longitude: Floats, latitude: Floats) -> Floats:
        """Through the whole Galaxy, with its scatter. Angles are Galactic, in radians."""
        sky = HEALPix(DUST_NSIDE, "nested")
        pixels = sky.lonlat_to_healpix(longitude * units.rad, latitude * units.rad)
        return np.asarray(self.dust[pixels])


@cache
def load_galaxy(path: Path) -> Galaxy:
    arrays = modelfile.read_arrays(path)
    with naming(path), parsing("a model of the Galaxy"):
        return Galaxy(arrays["cells"].astype(float), arrays["dust"].astype(float))


def build_galaxy(isochrones: Path, dust: Path, out: Path) -> None:
    with naming(isochrones), parsing("a file of isochrones"), np.load(isochrones) as file:
        cells = _cells(dict(file))
    with naming(dust), parsing("a HEALPix map"):
        reddening = _dust(dust)
    about = {"physics": "isochrones", "cells": len(cells)}
    about["inputs"] = {path.name: file_checksum(path) for path in (isochrones, dust)}
    modelfile.save(out, about, {"cells": np.float32(cells), "dust": np.float32(reddening)})


def _cells(columns: dict[str, Any]) -> Floats:
    """Points weigh as many stars as Kroupa's (2001) mass function and steady formation give."""
    import pandas as pd

    points = pd.DataFrame(columns).astype(float).sort_values(["feh", "log_age", "initial_mass"])
    mass = points["initial_mass"]
    spacing = mass.groupby([points["feh"], points["log_age"]]).transform(np.gradient)
    numbers = spacing * (2 * mass) ** np.where(mass > 0.5, -2.3, -1.3) * 10 ** points["log_age"]
    young = np.interp(points["feh"], [-1.0, -0.4], [YOUNG_HALO, 1])
    weight = numbers * np.where(points["log_age"] < 9.9, young, 1)
    weight /= weight.groupby(points["feh"]).transform("sum")
    # The bolometric corrections make the Sun 0.02 mag too bright and 0.03 too blue.
    solar = np.interp(points["feh"], [-1.0, 0.0], [0, 1])
    values = {"teff": 10 ** points["log_teff"], "metals": points["feh"], "logg": points["log_g"]}
    values |= {"magnitude": points["G"] + 0.02 * solar, "mass": points["star_mass"]}
    values |= {"colour": points["BP"] - points["RP"] + 0.03 * solar, "weight": 1.0}
    table = pd.DataFrame(values)[list(CELL)].mul(weight, axis=0)
    bins = [points["feh"], *(points[name] // step for name, step in STEPS.items())]
    sums = table.groupby(bins).sum().query("weight > 0")
    cells = sums.div(sums["weight"], axis=0).assign(weight=sums["weight"])
    return np.asarray(cells[cells["teff"].between(*TEFF_RANGE)].sort_values("teff"))


def _dust(path: Path) -> Floats:
    """The mean and scatter in each of our pixels, of a finer map on Schlegel et al.'s scale."""
    from astropy.io import fits

    table, header = fits.getdata(path, 1, header=True)
    values = SFD_SCALE * np.ravel(table.field(0))
    if header["ORDERING"].upper() == "RING":
        values = values[HEALPix(header["NSIDE"]).nested_to_ring(np.arange(len(values)))]
    pixels = values.reshape(12 * DUST_NSIDE**2, -1)
    return np.column_stack([pixels.mean(axis=1), pixels.std(axis=1)])
