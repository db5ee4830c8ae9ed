"""Departures from LTE for iron, from grids in PySME's format."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from fibrecat.analysis.star import Star
from fibrecat.core.arrays import Floats
from fibrecat.core.errors import naming, parsing

EV_ANGSTROM = 12394.97  # hc, for wavelengths in air
# Grids merge fine-structure levels, so a line's level may be this far in eV from the grid's.
LEVEL_TOLERANCE = 0.1


@dataclass(frozen=True)
class Departures:
    path: Path

    def for_lines(self, lines: pd.DataFrame, star: Star, rhox: Floats) -> dict[int, Floats]:
        """By line number: the coefficients (depth, 2) of its lower and upper level."""
        from pysme.nlte import DirectAccessFile

        with naming(self.path), parsing("a PySME grid of departure coefficients"):
            grid = DirectAccessFile(str(self.path))
            species = np.array([" ".join(name.split()) for name in grid["spec"].astype(str)])
            energy, names = np.array(grid["energy"]), grid["models"].astype(str)
            axes = {"feh": star.feh, "grav": star.logg, "teff": star.teff, "abund": 0.0}
            by_level = np.zeros((len(energy), len(rhox)))
            for corner in product(*(_bracket(grid[axis], value) for axis, value in axes.items())):
                place, weights = zip(*corner, strict=True)
                depth = np.log(grid["rhox"][place[:3]])
                rows = [np.interp(np.log(rhox), depth, level) for level in grid[names[place]]]
                by_level += np.prod(weights) * np.array(rows)
        found = {}
        for name in set(species) & {"Fe 1", "Fe 2"}:
            levels = np.flatnonzero(species == name)
            chosen = np.flatnonzero(lines["species"] == name)
            # Lines count from their own ion's ground state, grids often from the atom's.
            above_ground = energy[levels] - energy[levels].min()
            lower = lines["excit"].to_numpy()[chosen]
            upper = lower + EV_ANGSTROM / lines["wlcent"].to_numpy()[chosen]
            gaps = np.abs(np.column_stack([lower, upper])[..., None] - above_ground)
            known = (gaps.min(axis=2) < LEVEL_TOLERANCE).all(axis=1)
            for line, nearest in zip(chosen[known], gaps[known].argmin(axis=2), strict=True):
                found[int(line)] = np.ascontiguousarray(by_level[levels[nearest]].T)
        return found


def _bracket(axis: Floats, value: float) -> list[tuple[int, float]]:
    """Indices and weights for linear interpolation, which stops at the ends."""
    order = np.argsort(axis)
    place = float(np.interp(value, axis[order], np.arange(len(axis))))
    below, part = int(place), place % 1
    return [(int(order[i]), w) for i, w in ((below, 1 - part), (below + 1, part)) if w > 0]
