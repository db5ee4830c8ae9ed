"""Carbon where the G band is too weak for steps in [C/Fe] to find it."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from fibrecat.analysis.rv.labels import C_FE, FEH, LOGG, LOW, TEFF, completed, most_carbon
from fibrecat.analysis.rv.parameters import PRIORS, Changes
from fibrecat.analysis.rv.pixels import Pixels
from fibrecat.analysis.rv.solver import Solution, solve
from fibrecat.analysis.rv.templates import Templates
from fibrecat.core.arrays import Floats

G_BAND, VISIBLE_DEPTH = (4290.0, 4315.0), 0.03
CELL = {TEFF: 250.0, LOGG: 1.0, FEH: 0.5}  # stars so alike share the carbon at which it shows
PLAIN_DEPTH_PER_DEX = 0.05  # a band that grows so fast needs no closer look
FAINT_DEX = 0.5  # so far below that, the model's own errors rival the band
UNKNOWN_CARBON = (("c_fe", PRIORS["c_fe"]._replace(width=100, stride=100, bounds=(-100, 100))),)


class Amount(NamedTuple):
    """An abundance as a `ratio` to the `reference` in dex. Weak lines grow in proportion to it."""

    reference: float
    ratio: float
    error: float

    @classmethod
    def after(cls, reference: float, step: float, error: float) -> Amount:
        """From a linear step in dex away from the reference, and its error."""
        return cls(reference, 1 + math.log(10) * step, math.log(10) * error)


def faint_carbon(pixels: Pixels, solution: Solution, changes: Changes, terms: int) -> Amount | None:
    """The band's strength against one that would show. None if the fitted one is clear enough."""
    if -solution.tangent.shapes[1 + C_FE] @ _band(pixels.templates) > PLAIN_DEPTH_PER_DEX:
        return None
    cell = (round(solution.values[label] / size) * size for label, size in CELL.items())
    visible = _visible_carbon(pixels.templates, *cell)
    if solution.values[C_FE] > visible - FAINT_DEX:
        return None
    start = solution.values.copy()
    start[C_FE] = visible = min(visible, most_carbon(start[FEH]))
    probe = solve(pixels, start, changes + UNKNOWN_CARBON, terms, solution.tangent, rounds=1)
    return Amount.after(visible, probe.values[C_FE] - visible, probe.errors[C_FE])


@cache
def _band(templates: Templates) -> Floats:
    """Weights that average over the G band."""
    inside = (templates.wavelength >= G_BAND[0]) & (templates.wavelength < G_BAND[1])
    return np.asarray(inside / inside.sum(), np.float32)


@lru_cache(4096)
def _visible_carbon(templates: Templates, teff: float, logg: float, feh: float) -> float:
    """The least [C/Fe] that gives the band VISIBLE_DEPTH, or else the most that the model has."""
    trials = np.linspace(LOW[C_FE], most_carbon(feh), 12)
    stars = completed({"teff": teff, "logg": logg, "feh": feh, "c_fe": trials})
    flux = templates.network(stars) @ templates.mixing @ (templates.basis @ _band(templates))
    return float(np.interp(VISIBLE_DEPTH, np.maximum.accumulate(1 - flux / flux[0]), trials))
