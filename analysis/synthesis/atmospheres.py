"""Grids of model atmospheres (MARCS, ATLAS9, PySME's own) and interpolation in them."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.interpolate import RBFInterpolator

from fibrecat.analysis.star import Star, alpha_as_metals
from fibrecat.analysis.synthesis.text import read_text
from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError, naming, parsing

BOLTZMANN = 1.380649e-16
ATOMIC_MASS = 1.660539e-24
MEAN_PARTICLE_MASS = 1.26
GRID_STEPS = np.array([250.0, 0.5, 0.5, 0.8])  # of Teff, log g, [M/H] and [α/Fe]


@dataclass(frozen=True)
class Structure:
    """One atmosphere, from the top down, in cgs units and with SME's names."""

    rhox: Floats
    temp: Floats
    xne: Floats
    xna: Floats
    rho: Floats


Model = tuple[list[float], list[Floats]]  # its place in the grid, and the columns of a Structure


def _equivalent(feh: Floats, alpha_fe: Floats) -> Floats:
    return np.asarray(feh + alpha_as_metals(alpha_fe))


class AtmosphereGrid:
    """Interpolates layer by layer with radial basis functions, which are smooth across holes.

    [α/Fe] is an axis if most metallicities come in several mixtures. Otherwise it is folded into
    the metallicity, and α-enhanced models replace solar-scaled ones as far as they reach.
    """

    def __init__(self, models: list[Model]) -> None:
        nodes, first = np.unique([node for node, _ in models], axis=0, return_index=True)
        mixtures, metallicities = len(np.unique(nodes[:, 2:], axis=0)), len(set(nodes[:, 2]))
        self._has_alpha = mixtures > 1.5 * metallicities
        if not self._has_alpha:
            metals, enhanced = _equivalent(*nodes.T[2:]), nodes[:, 3] > 0
            kept = enhanced | (metals > metals[enhanced].max(initial=-np.inf))
            nodes, first = nodes[kept], first[kept]
        self.nodes = nodes
        layers = np.log([models[i][1] for i in first]).reshape(len(first), -1)
        self._interpolate = RBFInterpolator(self._scaled(nodes), layers, kernel="cubic")

    def _scaled(self, places: Floats) -> Floats:
        if not self._has_alpha:
            places = np.column_stack([places[:, :2], _equivalent(*places.T[2:])])
        return np.asarray(places / GRID_STEPS[: places.shape[1]])

    def _place(self, star: Star) -> Floats:
        return np.asarray(
            self._scaled(np.array([[star.teff, star.logg, star.feh, star.alpha_fe]]))[0]
        )

    def covers(self, star: Star) -> bool:
        """Whether a model lies within about one step of the star's temperature and gravity."""
        offsets = (self.nodes / GRID_STEPS)[:, :2] - self._place(star)[:2]
        return bool(np.hypot(*offsets.T).min() < 1.0)

    def at(self, star: Star) -> Structure:
        return Structure(*np.exp(self._interpolate(self._place(star)[None])).reshape(5, -1))


def read_atmospheres(*paths: Path) -> AtmosphereGrid:
    """Read files of concatenated MARCS or ATLAS9 models, folders of them, or PySME grids.

    Where two hold the same model, the first counts.
    """
    return AtmosphereGrid([model for path in paths for model in _models(path)])


def _models(path: Path) -> list[Model]:
    with naming(path), parsing("a grid of model atmospheres"):
        if path.suffix == ".sav":
            return _pysme_models(path)
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        text = "\n".join(read_text(file) for file in files)
        models = _atlas_models(text) if "READ DECK6" in text else _marcs_models(text)
        if not models:
            raise BadInputError("holds no MARCS or ATLAS9 model")
        return models


def _table(lines: list[str]) -> Floats:
    # Fortran lets a minus sign touch the number before it.
    return np.loadtxt([re.sub(r"(?<=\d)-", " -", line) for line in lines], unpack=True)


def _marcs_models(text: str) -> list[Model]:
    models = []
    for block in re.split(r"(?m)^[sp]\d{4}_g.*\n", text)[1:]:
        lines = block.splitlines()
        teff, gravity = (float(lines[i].split()[0]) for i in (0, 2))
        feh, alpha = (float(word) for word in lines[5].split()[:2])
        first, second = (i + 1 for i, line in enumerate(lines) if line.startswith(" k lgTauR"))
        depths = second - first - 1
        temp, electron_pressure, pressure = _table(lines[first : first + depths])[4:7]
        density, column_mass = _table(lines[second : second + depths])[[3, 7]]
        electrons, particles = np.array([electron_pressure, pressure]) / (BOLTZMANN * temp)
        node = [teff, round(np.log10(gravity), 2), feh, alpha]
        models.append((node, [column_mass, temp, electrons, particles - electrons, density]))
    return models


def _atlas_models(text: str) -> list[Model]:
    models = []
    for block in re.split(r"(?m)^TEFF", text)[1:]:
        teff, _, logg = block.split(maxsplit=3)[:3]
        scale = float(block.split("ABUNDANCE SCALE")[1].split()[0])
        # Titles spell α enhancement in several ways, so read it off oxygen (−3.21 in the Sun).
        oxygen = float(re.findall(r" 8 +(-\d\.\d+)", block)[0])
        header, *lines = block.split("READ DECK6")[1].splitlines()
        column_mass, temp, pressure, electrons = _table(lines[: int(header.split()[0])])[:4]
        atoms = pressure / (BOLTZMANN * temp) - electrons
        node = [float(teff), float(logg), round(np.log10(scale), 1), round(oxygen + 3.21, 1)]
        density = atoms * MEAN_PARTICLE_MASS * ATOMIC_MASS
        models.append((node, [column_mass, temp, electrons, atoms, density]))
    return models


def _pysme_models(path: Path) -> list[Model]:
    from pysme.atmosphere.savfile import SavFile

    grid = np.asarray(SavFile(str(path)))
    grid = grid[(grid["teff"] > 3400) & (grid["teff"] <= 8000)]
    # These are MARCS grids of "standard composition": α follows the metallicity.
    alpha = np.clip(-0.4 * grid["monh"], 0, 0.4)
    return [
        (
            [model["teff"], model["logg"], model["monh"], enhancement],
            [model[name][model["temp"] > 0] for name in ("rhox", "temp", "xne", "xna", "rho")],
        )
        for model, enhancement in zip(grid, alpha, strict=True)
    ]
