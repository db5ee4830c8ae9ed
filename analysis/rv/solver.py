"""Robust weighted least squares with priors and bounds, by Gauss-Newton steps."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fibrecat.analysis.compiling import gram
from fibrecat.analysis.rv import labels, steps
from fibrecat.analysis.rv.forward import OUTLIER_SIGMA, grid_of, legendre, linearised
from fibrecat.analysis.rv.labels import ALPHA_FE, C_FE, FEH, LABELS, LOGG, TEFF
from fibrecat.analysis.rv.model import kind_shares
from fibrecat.analysis.rv.parameters import (
    CONTINUUM_TERMS,
    FIRST_PATTERN,
    PRIORS,
    SHIFT,
    Changes,
    Priors,
)
from fibrecat.analysis.rv.pixels import Pixels
from fibrecat.analysis.rv.templates import Templates
from fibrecat.core.arrays import Floats

SLACK = 0.04  # more model error in the first round, lest a rough start look like outliers
MAX_ROUNDS, ROUGH_PIXELS = 20, 300
# The χ² that the last step may gain; and if it is so short that the model is linear over it.
CONVERGED, NEARLY_CONVERGED = 0.6, 2.5
# So near, a template follows from its derivatives.
LINEAR_WITHIN = np.array([0.2 * PRIORS[name].stride for name in LABELS])
# Carbon bands are known to this many dex for each dex of [C/Fe] above the library's stars.
CARBON_ERROR, USUAL_CARBON_BELOW = 0.12, 0.4


class Tangent(NamedTuple):
    """The template at `labels` and its derivative by each, and the model's variance there."""

    labels: Floats
    shapes: Floats
    variance: Floats

    @classmethod
    def at(cls, values: Floats, templates: Templates) -> Tangent:
        shapes = templates.lines_and_slopes(values)
        variance = np.dot(kind_shares(values[TEFF], values[FEH]), templates.variances)
        if (excess := values[C_FE] - USUAL_CARBON_BELOW) > 0:
            per_dex = shapes[1 + C_FE] / np.maximum(shapes[0], 0.1)
            variance += (np.float32(CARBON_ERROR * excess) * per_dex) ** 2
        return cls(values[: len(LABELS)].copy(), shapes, variance)

    def reaches(self, values: Floats) -> bool:
        return steps.is_within(values, self.labels, LINEAR_WITHIN)


@dataclass(frozen=True)
class Solution:
    """`misses` are in standard deviations, and like `model` they follow the pixels.

    `products` are those of the weighted derivatives and, last, the residuals. `information` has
    the priors' `precision` added. `unsettled` is the χ² that the last step gained.
    """

    values: Floats
    tangent: Tangent
    model: Floats
    misses: Floats
    products: Floats
    information: Floats
    precision: Floats
    pull: Floats
    unsettled: float

    @cached_property
    def errors(self) -> list[float]:
        """Of the labels and the shift."""
        return list(steps.first_errors(self.information, SHIFT + 1).tolist())

    @cached_property
    def cost(self) -> float:
        """χ², with outliers capped and the priors' share added."""
        capped = np.minimum(self.misses**2, 2 * OUTLIER_SIGMA**2).sum(dtype=float)
        return float(capped + self.pull @ (self.pull / self.precision))

    def without_prior(self, index: int) -> tuple[float, float]:
        """How far one label would move if it had no prior, and its error then."""
        variance = 1 / max(self.errors[index] ** -2 - float(self.precision[index]), 1e-6)
        return -float(self.pull[index]) * variance, math.sqrt(variance)

    def if_freed(self, held: slice) -> tuple[float, Floats]:
        """The χ² that one step would gain if these parameters were not held, and their step."""
        state = self.products, self.precision, self.pull, self.information
        gain, step = steps.step_if_freed(*state, held.start, held.stop)
        return gain, step[held]


def solve(
    pixels: Pixels,
    start: Floats,
    changes: Changes,
    terms: int = CONTINUUM_TERMS,
    tangent: Tangent | None = None,
    rounds: int = MAX_ROUNDS,
) -> Solution:
    """Fit under `changes` to the usual priors, with so many `terms` in the continuum.

    `start` has the first parameters, and the rest begin at 0. If it has a continuum it is another
    solution's, and the model's variance stays that of `tangent`, so that the two costs compare.
    """
    templates, is_rough = pixels.templates, len(start) <= FIRST_PATTERN
    priors = Priors.of(len(templates.patterns), terms, changes).copy()
    changed = dict(changes)
    values, previous = priors.within_bounds(start), np.zeros(len(priors.centre))
    grid, data = grid_of(templates), _data(pixels, terms)
    tangent = tangent or Tangent.at(values, templates)
    if is_rough:
        values[-terms] = 1
        few = _data(pixels, terms, every=1 + len(pixels) // ROUGH_PIXELS)
        rows = linearised(values, tuple(tangent), grid, few, 1.0)[0][-terms - 1 :]
        values[-terms:] += steps.least_squares(gram(rows), priors.width[-terms:] ** -2)
    pace = 1.0
    for number in range(rounds):
        if not tangent.reaches(values):
            fresh = Tangent.at(values, templates)
            # A variance that kept following the labels could keep the fit from settling.
            keeps_variance = not is_rough or number > MAX_ROUNDS // 3
            tangent = fresh._replace(variance=tangent.variance) if keeps_variance else fresh
        slack = SLACK if is_rough and number == 0 else 0.0
        rows, model, misses = linearised(values, tuple(tangent), grid, data, slack)
        if "alpha_fe" not in changed:
            priors.centre[ALPHA_FE] = labels.usual_alpha(values[FEH])
        if "c_fe" not in changed:
            priors.centre[C_FE] = labels.usual_carbon(values[LOGG])
            priors.high[C_FE] = labels.most_carbon(values[FEH])
        products = gram(rows)
        information, precision, pull, gain, pace = steps.take_step(
            products, priors.table, values, previous, pace
        )
        if not slack and gain < NEARLY_CONVERGED and (gain < CONVERGED or tangent.reaches(values)):
            break
    return Solution(values, tangent, model, misses, products, information, precision, pull, gain)


def _data(pixels: Pixels, terms: int, every: int = 1) -> tuple[Floats, Floats, Floats, Floats]:
    """For `linearised`. A few of the pixels are enough for a first, rough continuum."""
    if every == 1:
        return pixels.position, pixels.flux, pixels.variance, legendre(pixels.across, terms)
    arrays = pixels.position, pixels.flux, pixels.variance, pixels.across
    position, flux, variance, across = [a[::every].copy() for a in arrays]
    return position, flux, variance, legendre(across, terms)
