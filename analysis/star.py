"""A star's parameters, and the relations that stand in for those that are not fitted."""

from dataclasses import dataclass

import numpy as np

LABELS = ("teff", "logg", "feh", "vmic", "mg_fe", "ca_fe")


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
        return (self.mg_fe + self.ca_fe) / 2

    @classmethod
    def typical(cls, teff: float, logg: float, feh: float) -> "Star":
        """A star of the Milky Way with the usual microturbulence and α elements."""
        alpha = 0.4 / (1 + np.exp((feh + 0.55) / 0.2))
        vmic = 1.0 + 0.3 * np.logaddexp(0, (teff - 5900) / 300) + 0.2 * (4.4 - logg)
        return cls(teff, logg, feh, float(min(vmic, 3.0)), float(alpha), float(alpha))


SUN = Star(teff=5772.0, logg=4.438, feh=0.0, vmic=1.0)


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
