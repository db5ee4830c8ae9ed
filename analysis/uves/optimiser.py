"""Levenberg-Marquardt on one spectrum, for every recipe and engine."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from fibrecat.analysis.compiling import gram
from fibrecat.analysis.uves.continuum import straight_lines, unlike_continuum
from fibrecat.analysis.uves.rebinning import Observed
from fibrecat.analysis.uves.segments import Segments
from fibrecat.analysis.uves.state import State
from fibrecat.analysis.uves.unknowns import LARGEST_STEP, Priors, vector
from fibrecat.core.arrays import Floats

LARGEST_STEPS = vector(LARGEST_STEP, otherwise=np.inf)


@dataclass(frozen=True, eq=False)
class Problem:
    """χ² with Gaussian priors. Without a `continuum`, each step finds the best one anew."""

    observed: Observed
    segments: Segments
    priors: Priors
    weight: Floats
    continuum: Floats | None = None

    def continuum_for(self, state: State) -> Floats:
        return _best_continuum(self, state) if self.continuum is None else self.continuum

    def cost(self, state: State) -> float:
        residual = self.observed.flux - self.continuum_for(state) * state.flux
        pulls = (state.parameters - self.priors.centre) / self.priors.width
        return float((self.weight * residual) @ residual + pulls @ pulls)

    def linearised(self, state: State) -> tuple[Floats, Floats]:
        """Residuals, and derivatives less what a change of continuum could mimic."""
        continuum = self.continuum_for(state)
        jacobian: Floats = state.derivatives * continuum
        if self.continuum is None:
            jacobian = unlike_continuum(self.segments, jacobian, state.flux, self.weight)
        return self.observed.flux - continuum * state.flux, jacobian

    def gradient(self, state: State, residual: Floats, jacobian: Floats) -> Floats:
        """Downhill, and of half the cost."""
        pull = (state.parameters - self.priors.centre) / self.priors.width**2
        return np.asarray(jacobian @ (self.weight * residual) - pull)

    def information(self, jacobian: Floats) -> Floats:
        return gram(jacobian * np.sqrt(self.weight)) + np.diag(self.priors.width**-2)

    def weighted(self, weight: Floats) -> Problem:
        return replace(self, weight=np.asarray(weight, np.float32))


@dataclass(frozen=True)
class Linearised:
    """A problem near its solution."""

    residual: Floats
    jacobian: Floats
    covariance: Floats

    @classmethod
    def of(cls, problem: Problem, state: State) -> Linearised:
        residual, jacobian = problem.linearised(state)
        return cls(residual, jacobian, np.linalg.inv(problem.information(jacobian)))


@lru_cache(1)
def _best_continuum(problem: Problem, state: State) -> Floats:
    return straight_lines(problem.segments, problem.observed.flux, state.flux, problem.weight)


def minimise(problem: Problem, state: State, iterations: int, enough: float) -> tuple[State, bool]:
    """Also says whether it converged, which is when a step promises less than `enough` in χ²."""
    damping, cost, priors = 1e-4, problem.cost(state), problem.priors
    for _ in range(iterations):
        residual, jacobian = problem.linearised(state)
        matrix, here = problem.information(jacobian), state.parameters
        gradient = problem.gradient(state, residual, jacobian)
        stuck = np.where(gradient < 0, here <= priors.lowest, here >= priors.highest)
        while True:
            damped = matrix + np.diag(np.diag(matrix) * (damping + 1e9 * stuck))
            step = np.linalg.solve(damped, gradient)
            if step @ gradient < enough:
                return state, True
            step /= max(1, np.abs(step / LARGEST_STEPS).max())
            trial = State.at((here + step).clip(priors.lowest, priors.highest), state.tangent)
            if (gain := cost - problem.cost(trial)) > 0:
                break
            damping = max(10 * damping, 0.01)
        state, cost, damping = trial, cost - gain, damping / 10
    return state, False
