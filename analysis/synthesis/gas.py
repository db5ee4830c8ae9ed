"""The gas at each depth of a star, from SME's equation of state and continuous opacities."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline

from fibrecat.analysis.star import Star
from fibrecat.analysis.synthesis.atmospheres import AtmosphereGrid
from fibrecat.analysis.synthesis.linelists import COLUMNS, balmer_lines
from fibrecat.analysis.synthesis.sme import MU, Synthesiser
from fibrecat.core.arrays import Floats

# Their van der Waals broadening, relative to that by atomic hydrogen.
PERTURBERS = {"H": 1.0, "He": 0.42, "H2": 0.85}
BALMER = balmer_lines().head(2)
_OFFSETS = np.r_[0, np.geomspace(0.1, 130, 28)]  # Å from a Balmer line
SAMPLED = np.unique(
    np.r_[np.arange(4700, 6901, 100), *(w + s * _OFFSETS for w in BALMER.wlcent for s in (-1, 1))]
)
NUMBER_DENSITY, OVER_PARTITION_FUNCTION = 0, 2  # modes of SMElib's GetFraction


@dataclass(frozen=True)
class Gas:
    """From the top down, in cgs units. Opacities are per gram, at the wavelengths SAMPLED.

    `absorbers` has a row for each species: its particles per gram, over its partition function.
    """

    column_mass: Floats
    temperature: Floats
    electrons: Floats
    perturbers: Floats
    absorbers: Floats
    continuous: Floats
    hydrogen: Floats

    @classmethod
    def of(cls, star: Star, atmospheres: AtmosphereGrid, species: list[str]) -> Gas:
        # SME solves for the species in its line list, so each gets a line too weak to matter.
        tokens = pd.DataFrame(
            [(name, 4700.0, 9, -20, 8, -6, -8) for name in species], columns=COLUMNS
        )
        lines = pd.concat([tokens, BALMER[::-1]], ignore_index=True).sort_values("wlcent")
        structure = atmospheres.at(star)
        with Synthesiser(atmospheres, lines, [SAMPLED]).loaded(star) as library:
            library.SetLineInfoMode(0)
            library.Transf(MU, wave=SAMPLED)
            hydrogen, continuous = np.array(
                [library.GetLineOpacity(w)[:2] for w in SAMPLED]
            ).T.swapaxes(0, 1)
            absorbers = [
                library.GetFraction(_eos_name(n), OVER_PARTITION_FUNCTION) for n in species
            ]
            perturbers = [
                share * library.GetFraction(name, NUMBER_DENSITY)
                for name, share in PERTURBERS.items()
            ]
            return cls(
                structure.rhox,
                structure.temp,
                library.GetNelec(),
                np.sum(perturbers, axis=0),
                np.array(absorbers) / library.GetDensity(),
                continuous,
                hydrogen,
            )

    def continuum(self, wavelength: Floats) -> Floats:
        return _interpolated(self.continuous, wavelength)

    def background(self, wavelength: Floats) -> Floats:
        """The continuous opacity with that of the Balmer lines, by depth and wavelength."""
        return _interpolated(self.continuous + self.hydrogen, wavelength)

    @cached_property
    def visibility(self) -> Floats:
        """About how much of the flux a unit of opacity takes away, if it acts near each depth."""
        opacity = self.continuous[:, len(SAMPLED) // 2]
        tau = np.cumsum(opacity * np.diff(self.column_mass, prepend=0))
        return np.asarray(tau * np.exp(-tau / 2) / opacity)


def _interpolated(opacity: Floats, wavelength: Floats) -> Floats:
    logs = make_interp_spline(SAMPLED, np.log(opacity), k=1, axis=1)(wavelength)
    return np.asarray(np.exp(logs.astype(np.float32, order="C")))


def _eos_name(species: str) -> str:
    return re.sub(" 2", "+", species.removesuffix(" 1"))
