"""The model of the Galaxy: isochrones as weighted cells, and the dust in each direction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from astropy import units
from astropy_healpix import lonlat_to_healpix, nside_to_npix

from fibrecat.analysis import modelfile
from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.checksums import file_checksum
from fibrecat.core.errors import naming, parsing

# `metals` is [M/H], `magnitude` the absolute G, `colour` BP−RP, and `weight` a number of stars.
CELL = ("metals", "teff", "logg", "magnitude", "colour", "mass", "weight")
DUST_NSIDE = 32


@dataclass(frozen=True)
class Galaxy:
    """`cells` are records of `CELL`, by rising metals and then Teff.

    Those of one metallicity lie between two `starts`. `dust` is E(B−V) and its scatter.
    """

    cells: Any
    starts: Ints
    dust: Floats

    def reddening(self, longitude: Floats, latitude: Floats) -> Floats:
        """Through the whole Galaxy, with its scatter. Angles are Galactic, in radians."""
        angles = longitude * units.rad, latitude * units.rad
        return np.asarray(self.dust[lonlat_to_healpix(*angles, DUST_NSIDE, order="nested")])


@cache
def load_galaxy(path: Path) -> Galaxy:
    arrays = modelfile.read_arrays(path)
    with naming(path), parsing("a model of the Galaxy"):
        cells = np.rec.fromarrays(arrays["cells"].T, [(name, float) for name in CELL])
        starts = np.unique(cells["metals"], return_index=True)[1]
        dust = arrays["dust"].astype(float).reshape(nside_to_npix(DUST_NSIDE), 2)
    return Galaxy(np.asarray(cells), np.append(starts, len(cells)), dust)


def save_galaxy(out: Path, cells: Floats, dust: Floats, inputs: Sequence[Path]) -> None:
    about: dict[str, Any] = {"physics": "isochrones", "cells": len(cells)}
    about["inputs"] = {path.name: file_checksum(path) for path in inputs}
    modelfile.save(out, about, {"cells": np.float32(cells), "dust": np.float32(dust)})
