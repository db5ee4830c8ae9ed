"""A star's parameters, and the relations that stand in for those that are not fitted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

LABELS = ("teff", "logg", "feh", "vmic", "mg_fe", "ca_fe")
ALPHA_ELEMENTS = ("O", "Ne", "Si", "S", "Ar", "Ti")
# A(X) of Grevesse et al. (2007)
SOLAR_ABUNDANCES = {"Li": 1.05, "Mg": 7.53, "Al": 6.37, "Fe": 7.45}


@dataclass(frozen=True)
class Star:
    """`others` are pairs of an element and its [X/Fe], where that is not the usual one."""

    teff: float
    logg: float
    feh: float
    vmic: float
    mg_fe: float = 0.0
    ca_fe: float = 0.0
    others: tuple[tuple[str, float], ...] = ()

    @property
    def labels(self) -> tuple[float, ...]:
        return tuple(getattr(self, name) for name in LABELS)

    @property
    def alpha_fe(self) -> float:
        return (self.mg_fe + self.burnt_magnesium + self.ca_fe) / 2

    @property
    def burnt_magnesium(self) -> float:
        """In dex. A metal-poor star with far less Mg than Ca is taken to be from a globular
        cluster, where the rest became aluminium, which gives as many electrons."""
        lack = max(self.ca_fe - self.mg_fe, 0)
        return float(1.4 * lack**2 / (lack + 0.15) * np.interp(self.feh, [-1.6, -0.8], [1, 0]))

    @property
    def mixture(self) -> dict[str, float]:
        """[X/Fe] of the elements that do not follow iron. The α elements follow Mg and Ca."""
        # The first dredge-up turns carbon into nitrogen, which strengthens CN all over a giant.
        mixed = 1 / (1 + np.exp((self.logg - 3.4) / 0.3))
        excess = dict.fromkeys(ALPHA_ELEMENTS, self.alpha_fe)
        excess |= {"Mg": self.mg_fe, "Ca": self.ca_fe, "C": -0.2 * mixed, "N": 0.4 * mixed}
        if self.burnt_magnesium:
            burnt = 10**self.mg_fe * (10**self.burnt_magnesium - 1)
            excess["Al"] = np.log10(
                1 + burnt * 10 ** (SOLAR_ABUNDANCES["Mg"] - SOLAR_ABUNDANCES["Al"])
            )
        return excess | dict(self.others)

    def with_usual_lithium(self) -> Star:
        """Warm stars keep their lithium, however little iron they have. Cool ones burn it."""
        kept = 1 / (1 + np.exp((5600 - self.teff) / 400))
        return replace(self, others=(("Li", float(2 * kept - 0.6 - self.feh)), *self.others))

    @classmethod
    def typical(cls, teff: float, logg: float, feh: float) -> Star:
        """A star of the Milky Way with the usual microturbulence and α elements."""
        alpha = 0.4 / (1 + np.exp((feh + 0.55) / 0.2))
        vmic = 1.0 + 0.3 * np.logaddexp(0, (teff - 5900) / 300) + 0.2 * (4.4 - logg)
        return cls(teff, logg, feh, float(min(vmic, 3.0)), float(alpha), float(alpha))


SUN = Star(teff=5772.0, logg=4.438, feh=0.0, vmic=1.0)


def alpha_as_metals(alpha_fe: Any) -> Any:
    """What a solar mixture adds to [Fe/H] to have as many electron donors (Salaris et al. 1993)."""
    return np.log10(0.638 * 10**alpha_fe + 0.362)


def _is_cool_dwarf(teff: float, logg: float) -> bool:
    return teff < 5500 and logg > 4.2


def microturbulence(teff: float, logg: float) -> float:
    """In km/s (Gavel et al. 2019, appendix E, with the coefficients of Buder et al. 2018)."""
    excess = teff - 5500
    if _is_cool_dwarf(teff, logg):
        return 1.1 + 1.6e-4 * excess
    return 1.1 + 1.0e-4 * excess + 4.0e-7 * excess**2


def macroturbulence(teff: float, logg: float) -> float:
    """In km/s, from the same sources as `microturbulence`."""
    excess = teff - 5500
    return 3 * (1.5 + (2.0e-4 * excess if _is_cool_dwarf(teff, logg) else 1.0e-6 * excess**2))
