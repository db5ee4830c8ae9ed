"""The measured lines, each in a window of its own, at any abundance of its element."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import polynomial

from fibrecat.analysis.compiling import compiled
from fibrecat.analysis.emulator import Emulator
from fibrecat.analysis.uves.logit import from_logit
from fibrecat.analysis.uves.segments import Segments
from fibrecat.core.arrays import Floats

WINDOW, CORE = 56, slice(12, 44)  # pixels around a line, and those in which it may change
# A line's "excess" is its abundance, in dex, over the one that the star's labels imply.
KNOTS = np.array([-1.2, -0.4, 0.4, 1.2])
WIDEST_EXCESS = 2.6
_LAGRANGE = np.linalg.inv(polynomial.polyvander(KNOTS, len(KNOTS) - 1)).T.copy()


def spectroscopic(species: str) -> str:
    """From "Fe 2" to "Fe II"."""
    element, stage = species.split()
    return f"{element} {'I' * int(stage)}"


@compiled
def knot_weights(excess: Floats) -> tuple[Floats, Floats]:
    """Weights (knot, line) for a value and for its slope: cubic between knots, straight beyond."""
    values, slopes = np.empty((len(KNOTS), len(excess))), np.empty((len(KNOTS), len(excess)))
    for knot in range(len(KNOTS)):
        a, b, c, d = _LAGRANGE[knot]
        for line in range(len(excess)):
            x = min(max(excess[line], KNOTS[0]), KNOTS[-1])
            slopes[knot, line] = slope = b + x * (2 * c + x * 3 * d)
            values[knot, line] = a + x * (b + x * (c + x * d)) + (excess[line] - x) * slope
    return values, slopes


@dataclass(frozen=True)
class Profiles:
    """One star's lines. By line and pixel, `blends` is the flux without the line.

    `shapes` is ln(1/transmission − 1) by knot, line and pixel of the core. `widths` is the log of
    the equivalent width in Å by knot and line, and `widths_by_label` holds its derivatives.
    """

    blends: Floats
    shapes: Floats
    widths: Floats
    widths_by_label: Floats
    iron_corrections: Floats

    def depths(self, excess: Floats) -> Floats:
        """The flux that each line takes away."""
        weights = knot_weights(excess)[0].astype(np.float32)
        absorbed = np.zeros_like(self.blends)
        absorbed[:, CORE] = 1 / (1 + np.exp(-np.einsum("kl,klp->lp", weights, self.shapes)))
        return absorbed * self.blends

    def growth(self, excess: Floats) -> tuple[Floats, Floats]:
        """Each line's place on its curve of growth: the log of its width, and the slope there."""
        width, slope = ((weights * self.widths).sum(axis=0) for weights in knot_weights(excess))
        return width, slope.clip(0.1, 1.1)

    def excess_by_label(self, excess: Floats) -> Floats:
        """How the excess that keeps a line's width changes with each label, by label and line."""
        by_label = (knot_weights(excess)[0] * self.widths_by_label).sum(axis=1)
        return np.asarray(-by_label / self.growth(excess)[1])


@dataclass(frozen=True, eq=False)
class LineModel:
    """Emulators of the fields of Profiles. `lines` has the fields species, wlcent and excit."""

    lines: Any
    wavelength: Floats
    blends: Emulator
    shapes: Emulator
    widths: Emulator
    iron_corrections: Emulator

    @cached_property
    def windows(self) -> Segments:
        return Segments(self.wavelength.ravel(), WINDOW)

    @cached_property
    def elements(self) -> Any:
        return np.char.partition(self.lines["species"], " ")[:, 0]

    @cached_property
    def species(self) -> Any:
        return np.array([spectroscopic(name) for name in self.lines["species"]])

    def at(self, labels: Floats) -> Profiles:
        count = len(self.lines)
        widths = (self.widths.coefficients(labels) @ self.widths.basis).reshape(
            -1, len(KNOTS), count
        )
        return Profiles(
            from_logit(self.blends(labels)).reshape(count, WINDOW),
            self.shapes(labels).reshape(len(KNOTS), count, -1),
            widths[0] + self.widths.mean.reshape(len(KNOTS), count),
            widths[1:],
            self.iron_corrections(labels),
        )
