"""Departures from LTE for iron, from grids in PySME's format."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fibrecat.analysis.star import Star
from fibrecat.analysis.synthesis.linelists import EV_ANGSTROM, LEVELS
from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.errors import BadInputError, naming, parsing

# Grids merge fine-structure levels, so a line's level may be this far in eV from the grid's.
LEVEL_TOLERANCE = 0.1
AXES = ("feh", "grav", "teff", "abund")
UNKNOWN = -1


@dataclass(frozen=True)
class Departures:
    path: Path

    def for_lines(
        self, lines: pd.DataFrame, star: Star, rhox: Floats, tau: Floats
    ) -> dict[int, Floats]:
        """By line number: the coefficients (depth, 2) of its lower and upper level.

        The atmosphere's depths are given as column mass and as optical depth at 5000 Å.
        """
        from pysme.nlte import DirectAccessFile

        with naming(self.path), parsing("a PySME grid of departure coefficients"):
            grid = DirectAccessFile(str(self.path))
            scale, depths = ("rhox", rhox) if "rhox" in grid.key else ("tau", tau)
            by_level = _interpolated(grid, star, scale, depths)
            # Older grids name no species, and hold the neutral atom alone.
            species = _words(grid["spec"]) if "spec" in grid.key else np.full(len(by_level), "Fe 1")
            match = _by_energy if "energy" in grid.key else _by_name
            pairs = np.full((len(lines), 2), UNKNOWN)
            for name in set(species) & {"Fe 1", "Fe 2"}:
                own = (lines["species"] == name).to_numpy()
                pairs[own] = match(grid, np.flatnonzero(species == name), lines[own])
            if match is _by_name and (pairs == UNKNOWN).all():
                raise BadInputError(
                    "gives no energies, and none of its levels is named in the line lists. "
                    "Add a list in Turbospectrum's format, which names them."
                )
        known = np.flatnonzero((pairs != UNKNOWN).all(axis=1))
        return {int(line): np.ascontiguousarray(by_level[pairs[line]].T) for line in known}


def _words(column: Any) -> Any:
    return np.array([" ".join(text.split()) for text in column.astype(str)])


def _interpolated(grid: Any, star: Star, scale: str, depths: Floats) -> Floats:
    """By level and depth, from the surrounding nodes that exist, or else from the nearest."""
    names = grid["models"].astype(str)
    exists = np.isin(names, grid.key)
    place = [
        _index(grid[axis], value)
        for axis, value in zip(AXES, (star.feh, star.logg, star.teff, 0), strict=True)
    ]
    corners = product(*({int(np.floor(index)), int(np.ceil(index))} for index in place))
    weights = {c: np.prod(1 - np.abs(np.subtract(c, place))) for c in corners if exists[c]}
    if not weights:
        nodes = np.argwhere(exists)
        weights = {tuple(nodes[np.linalg.norm(nodes - place, axis=1).argmin()]): 1.0}
    models = [
        [
            np.interp(np.log(depths), np.log(grid[scale][node[:3]]), level)
            for level in grid[names[node]]
        ]
        for node in weights
    ]
    return np.asarray(np.average(models, axis=0, weights=list(weights.values())))


def _index(axis: Floats, value: float) -> float:
    """A fractional place on an axis, which stops at its ends."""
    order = np.argsort(axis)
    return float(np.interp(value, axis[order], order))


def _by_energy(grid: Any, levels: Ints, lines: pd.DataFrame) -> Ints:
    # Lines count from their own ion's ground state, grids often from the atom's.
    energy = grid["energy"][levels] - grid["energy"][levels].min()
    ends = np.column_stack([lines["excit"], lines["excit"] + EV_ANGSTROM / lines["wlcent"]])
    gaps = np.abs(ends[..., None] - energy)
    return np.where(gaps.min(axis=2) < LEVEL_TOLERANCE, levels[gaps.argmin(axis=2)], UNKNOWN)


def _by_name(grid: Any, levels: Ints, lines: pd.DataFrame) -> Ints:
    """By configuration and term. The fine-structure levels of a term depart almost alike."""
    names = pd.Series(
        np.char.add(_words(grid["conf"]), np.char.add(" ", _words(grid["term"])))[levels]
    )
    places = dict(zip(_plain(names), levels, strict=True))
    found = [_plain(lines[column]).map(places) for column in LEVELS]
    return np.column_stack([place.fillna(UNKNOWN).to_numpy(int) for place in found])


def _plain(names: pd.Series) -> pd.Series:
    """Lists differ in whether they write the closed shell and the parity."""
    return names.str.replace(r"^3p6\.|\*", "", regex=True)
