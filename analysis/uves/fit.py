"""From a spectrum to its best-fitting model, by either recipe."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fibrecat.analysis.star import LABELS
from fibrecat.analysis.uves import default, lumba
from fibrecat.analysis.uves.broadening import ROTATION_VARIANCE, TURBULENCE_VARIANCE
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.optimiser import Problem
from fibrecat.analysis.uves.rebinning import Rebinner
from fibrecat.analysis.uves.start import STARS, find_velocity, first_guess
from fibrecat.analysis.uves.state import Engine, State, Tangent
from fibrecat.analysis.uves.unknowns import vector
from fibrecat.analysis.uves.velocity import Correlation
from fibrecat.core.settings import UvesSettings
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import add_velocities

RECIPES = {"default": default, "lumba": lumba}


@dataclass(frozen=True)
class Fit:
    """`frame_kms` is the velocity by which the spectrum was moved onto the segments."""

    problem: Problem
    state: State
    converged: bool
    correlation: Correlation
    frame_kms: float
    rebinner: Rebinner
    fixed: Mapping[str, float]

    @property
    def shift(self) -> float:
        return self.fixed.get("shift", add_velocities(self.frame_kms, self.state["shift"]))

    def line_sigma(self, known: float) -> float:
        """All broadening as one Gaussian σ in km/s, less a `known` part."""
        state = self.state
        stellar = TURBULENCE_VARIANCE * state["vmac2"] + ROTATION_VARIANCE * state["vsini2"]
        return float(np.sqrt(max(state["sigma2"] + stellar - known**2, 0)))


def fit_spectrum(
    spectrum: Spectrum,
    model: HighResolutionModel,
    settings: UvesSettings,
    fix: Mapping[str, float] | None = None,
    polish: Engine | None = None,
) -> Fit | None:
    """None if the spectrum covers no segment. `polish` takes over from the emulator's result."""
    fix, recipe = fix or {}, RECIPES[settings.recipe]
    if spectrum.good.sum() < Rebinner.FEWEST_PIXELS:
        return None
    rebinner = Rebinner(spectrum)
    correlation = find_velocity(rebinner, model)
    frame_kms = fix.get("shift", correlation.peak_kms)
    observed = rebinner.observe(frame_kms, model.segments)
    if not observed.ivar.any():
        return None
    given = {str(name): value for name, value in settings.start.items()} | dict(fix)
    guess = first_guess(spectrum, observed, correlation, model, given)
    first, priors = recipe.begin(guess, model, fix)
    priors = priors.holding(_held(fix))
    start = vector(first).clip(priors.lowest, priors.highest)
    problem = Problem(observed, model.segments, priors, observed.ivar)
    state = State.at(start, _first_tangent(model, tuple(start[: len(LABELS)])))
    weighed, state, converged = recipe.solve(problem, state, model)
    if polish:
        state = State.at(state.parameters, Tangent.at(state.labels, polish))
        weighed, state, converged = recipe.solve(problem, state, model)
    return Fit(weighed, state, converged, correlation, frame_kms, rebinner, fix)


@lru_cache(len(STARS))
def _first_tangent(model: HighResolutionModel, labels: tuple[float, ...]) -> Tangent:
    """Most fits start from one of a few stars."""
    return Tangent.at(np.array(labels), model.with_derivatives)


def _held(fix: Mapping[str, float]) -> dict[str, float]:
    """The user's fixed values, as those of unknowns."""
    held = {name: fix[name] for name in LABELS if name in fix}
    if "vsini" in fix:
        held["vsini2"] = fix["vsini"] ** 2
    if "shift" in fix:
        held["shift"] = 0.0  # the spectrum is already in that frame
    return held
