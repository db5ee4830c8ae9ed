"""What the fit varies, and what it expects before it sees a spectrum."""

from collections.abc import Mapping
from functools import lru_cache
from math import inf
from typing import NamedTuple

import numpy as np

from fibrecat.analysis.rv.labels import RANGES
from fibrecat.core.arrays import Floats
from fibrecat.core.errors import UsageError

CONTINUUM_TERMS = 12
SEARCH_KMS = 1000.0


class Prior(NamedTuple):
    """Student's t about `centre`, within `bounds`. `stride` is the longest step of one round."""

    centre: float
    width: float
    stride: float = inf
    bounds: tuple[float, float] = (-inf, inf)
    freedom: float = inf  # the fewer degrees of it, the more readily a rare value is believed


# The labels come first. Their priors matter only where the spectrum says little, and the centres
# of the abundances follow what is usual for the other labels.
PRIORS = {
    "teff": Prior(5400, 1500, 500, RANGES["teff"]),
    "logg": Prior(3.5, 1.8, 1.0, RANGES["logg"]),
    "feh": Prior(-0.5, 1.2, 0.6, RANGES["feh"], freedom=4),
    "alpha_fe": Prior(0, 0.2, 0.3, RANGES["alpha_fe"]),
    "c_fe": Prior(0, 0.4, 0.6, RANGES["c_fe"], freedom=2),
    "shift": Prior(0, 600, 100),  # km/s
    # The change in the line-spread function's variance, as a share of it.
    "width": Prior(0, 0.15, 0.5, (-0.7, 1.5), freedom=3),
    # A further shift, in line widths, where arc lines are sparse and wavelength scales stray.
    "blue_shift": Prior(0, 0.07, 0.7),
    # The equivalent width of interstellar Ca II K, in Å.
    "interstellar": Prior(0.05, 0.2, bounds=(0, 2), freedom=4),
    # Light without lines, over the star's: of its colour, bluer and redder. Held at 0 at first.
    "veil": Prior(0, 0.6, 0.4, (0, 5)),
    "veil_blue": Prior(0, 0.4, 0.4, (0, 5)),
    "veil_red": Prior(0, 0.3, 0.4, (0, 5)),
}
NAMES = tuple(PRIORS)
SHIFT, WIDTH, BLUE_SHIFT, INTERSTELLAR, VEIL = map(
    NAMES.index, ("shift", "width", "blue_shift", "interstellar", "veil")
)
FIRST_PATTERN = len(NAMES)  # the continuum's Legendre coefficients follow the patterns' amplitudes
PATTERN, CONTINUUM, WIGGLE = Prior(0, 1), Prior(0, 30), Prior(0, 0.1)
VEILS = slice(VEIL, FIRST_PATTERN)
FIXABLE = RANGES | {"shift": (-SEARCH_KMS, SEARCH_KMS)}


Changes = tuple[tuple[str, Prior], ...]


class Priors:
    """Every parameter's Prior. The rows of `table` are also named."""

    def __init__(self, table: Floats) -> None:
        self.table = table
        self.centre, self.width, self.stride, self.low, self.high, self.freedom = table

    @staticmethod
    @lru_cache(64)
    def of(patterns: int, terms: int, changes: Changes) -> Priors:
        """The usual ones but for `changes`. Terms beyond the usual continuum's are kept small."""
        continuum = [CONTINUUM] * CONTINUUM_TERMS + [WIGGLE] * (terms - CONTINUUM_TERMS)
        rows = [*(PRIORS | dict(changes)).values(), *[PATTERN] * patterns, *continuum]
        columns = [(p.centre, p.width, p.stride, *p.bounds, p.freedom) for p in rows]
        return Priors(np.array(columns, float).T.copy())

    def copy(self) -> Priors:
        return Priors(self.table.copy())

    def within_bounds(self, first: Floats) -> Floats:
        """Values for all parameters: these and then zeros, as nearly as the bounds allow."""
        values = np.zeros(len(self.low))
        values[: len(first)] = first
        return np.asarray(np.minimum(np.maximum(values, self.low), self.high))


def held(values: Mapping[str, float]) -> Changes:
    """Changes to the priors that keep these parameters at exactly these values."""
    return tuple((k, PRIORS[k]._replace(centre=v, bounds=(v, v))) for k, v in values.items())


UNVEILED = held(dict.fromkeys(NAMES[VEILS], 0.0))


def checked(fix: Mapping[str, float]) -> dict[str, float]:
    """A user's fixed values, if the model has them."""
    for name, value in fix.items():
        if name not in FIXABLE:
            raise UsageError(f"Cannot fix {name!r}. A low-resolution fit has {', '.join(FIXABLE)}.")
        low, high = FIXABLE[name]
        if not low <= value <= high:
            raise UsageError(f"{name} = {value:g} is outside the model's {low:g} to {high:g}.")
    return {name: float(value) for name, value in fix.items()}
