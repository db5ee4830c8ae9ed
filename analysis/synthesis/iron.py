"""Iron's departures from 1D LTE, as changes of each line's log gf in each star."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fibrecat.analysis.star import SOLAR_ABUNDANCES, SUN, Star
from fibrecat.analysis.synthesis import trends
from fibrecat.analysis.synthesis.linelists import EV_ANGSTROM
from fibrecat.analysis.synthesis.published import Network
from fibrecat.analysis.uves.model import PUBLISHED_IRON
from fibrecat.core.arrays import Floats

LOW_EXCITATION_EV = 2.0
KNOWN_WITHIN_SIGMAS = 2.0  # of the lines that the networks were trained on
# A network has kinks that the physics lacks, so it is averaged over nearby Teff, log g and [Fe/H].
NEARBY = np.array([[200, 0, 0], [-200, 0, 0], [0, 0.15, 0.3], [0, -0.15, -0.3]])
# log gf − θχ + [Fe/H] of a line of about 50 mÅ in the Sun, and how much θ = 5040/Teff adds to Fe I.
SATURATED_NEUTRAL, SATURATED_ION, NEUTRAL_PER_THETA = -5.1, -5.9, 5.0
# They stand for the iron lines against which another element's are measured.
TYPICAL = pd.DataFrame(
    {
        "wlcent": 5500.0,
        "gflog": -1.0,
        "excit": [1.0, 2.5, 3.3, 4.3, 3.2],
        "neutral": [True] * 4 + [False],
    }
)


@dataclass(frozen=True)
class IronCorrections:
    """3D non-LTE after Amarsi et al. (2022). Beyond their stars, the nearest of them stands in."""

    networks: Mapping[str, Network]

    def lte_minus_nlte(self, star: Star, lines: pd.DataFrame) -> Floats:
        """The error of a 1D LTE abundance from each iron line, as published."""
        excit, gflog, neutral = (lines[name].to_numpy() for name in ("excit", "gflog", "neutral"))
        stellar = star.teff, star.logg, SOLAR_ABUNDANCES["Fe"] + star.feh, star.vmic
        upper = excit + EV_ANGSTROM / lines["wlcent"].to_numpy()
        inputs = np.column_stack(np.broadcast_arrays(*stellar, excit, upper, gflog))
        low = excit < LOW_EXCITATION_EV
        found = np.zeros(len(lines))
        for name, chosen in {
            "fe1_low": neutral & low,
            "fe1_high": neutral & ~low,
            "fe2": ~neutral,
        }.items():
            found[chosen] = self.networks[name](inputs[chosen], KNOWN_WITHIN_SIGMAS)
        return found

    def gf_changes(self, star: Star, lines: pd.DataFrame) -> Floats:
        """Published and empirical, less those of the Sun, on which the lines are calibrated."""
        here, solar = (self._published(s, lines) + trends.gf_changes(s, lines) for s in (star, SUN))
        return here - solar

    def _published(self, star: Star, lines: pd.DataFrame) -> Floats:
        """A line that asks for too little iron in 1D LTE is that much weaker than LTE has it.

        Other elements change as iron's lines of the same ion typically do, which leaves their
        ratio to iron as it is in LTE.
        """
        is_iron = lines["iron"].to_numpy()
        asked = pd.concat([lines.loc[is_iron, list(TYPICAL)], TYPICAL])
        low, high = np.transpose(list(PUBLISHED_IRON.values()))
        places = (np.array([star.teff, star.logg, star.feh]) + NEARBY).clip(low, high)
        # The 3D stars have no microturbulence: it is that of their 1D twins, not this star's.
        twins = [Star.typical(*place) for place in places]
        errors = np.mean(
            [self.lte_minus_nlte(twin, _unsaturated(asked, twin)) for twin in twins], axis=0
        )
        own, typical = np.split(errors, [is_iron.sum()])
        neutral, ion = typical[TYPICAL["neutral"]].mean(), typical[~TYPICAL["neutral"]].mean()
        changes = np.where(lines["neutral"], neutral, ion) * ~lines["molecular"].to_numpy()
        changes[lines["species"].to_numpy() == "Li 1"] = 0  # lithium is not quoted against iron
        changes[is_iron] = own
        return np.asarray(changes)


def _unsaturated(lines: pd.DataFrame, star: Star) -> pd.DataFrame:
    """In a saturated line the published error is mostly that of the microturbulence, which a fit
    takes up. Its wings, which count, form where a weak line does."""
    theta = 5040 / star.teff
    neutral = SATURATED_NEUTRAL - NEUTRAL_PER_THETA * (theta - 5040 / SUN.teff)
    strongest = (
        np.where(lines["neutral"], neutral, SATURATED_ION) + theta * lines["excit"] - star.feh
    )
    return lines.assign(gflog=np.minimum(lines["gflog"], strongest))
