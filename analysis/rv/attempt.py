"""One fit of a spectrum, under one set of assumptions about it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fibrecat.analysis.rv.carbon import Amount, faint_carbon
from fibrecat.analysis.rv.model import LowResolutionModel
from fibrecat.analysis.rv.parameters import CONTINUUM_TERMS, UNVEILED, Changes, held
from fibrecat.analysis.rv.pixels import Pixels
from fibrecat.analysis.rv.quality import Quality, assess
from fibrecat.analysis.rv.search import Start, search
from fibrecat.analysis.rv.solver import Solution, Tangent, solve
from fibrecat.analysis.rv.templates import LineSpread
from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Spectrum

TOLERATED_NOISE = 1.1  # times the stated errors
MIN_DETECTION = 6.0  # σ


@dataclass(frozen=True)
class Attempt:
    """Lines are `blur` times as wide as the spectrum states, and the continuum has `terms`."""

    spectrum: Spectrum
    model: LowResolutionModel
    fix: Mapping[str, float]
    pixels: Pixels
    start: Start
    blur: float = 1.0
    terms: int = CONTINUUM_TERMS
    may_lack_wings: bool = False
    wings_lost: float = 0.0
    is_veiled: bool = False

    @cached_property
    def solution(self) -> Solution:
        return solve(self.pixels, self.start.values, self._changes, self.terms, self.start.tangent)

    @property
    def _changes(self) -> Changes:
        return held(self.fix) + (() if self.is_veiled else UNVEILED)

    @cached_property
    def faint_carbon(self) -> Amount | None:
        if "c_fe" in self.fix:
            return None
        return faint_carbon(self.pixels, self.solution, self._changes, self.terms)

    @cached_property
    def quality(self) -> Quality:
        return assess(self.pixels, self.solution)

    @cached_property
    def noise(self) -> float:
        """The factor by which the errors must still be raised."""
        return self.quality.noise if self.quality.noise > TOLERATED_NOISE else 1.0

    @property
    def has_lines(self) -> bool:
        return self.quality.detection >= MIN_DETECTION

    def afresh(self, spectrum: Spectrum, blur: float) -> Attempt:
        """From a new search."""
        pixels = Pixels.of(spectrum, self.model.templates(LineSpread.of(spectrum, blur)))
        return Attempt(spectrum, self.model, self.fix, pixels, search([pixels])[0], blur)

    def without_wings(self, share: float) -> Attempt:
        templates = self.model.templates(LineSpread.of(self.spectrum, self.blur), share)
        values, variance = self.solution.values, self.solution.tangent.variance
        start = replace(
            self.start,
            values=values,
            tangent=Tangent.at(values, templates)._replace(variance=variance),
        )
        return replace(
            self, pixels=replace(self.pixels, templates=templates), start=start, wings_lost=share
        )

    def varied(self, start: Floats | None = None, **assumptions: Any) -> Attempt:
        """From this solution, or from `start`."""
        values = self.solution.values if start is None else start
        near = Start(values, self.solution.tangent, self.start.rival)
        return replace(self, start=near, **assumptions)
