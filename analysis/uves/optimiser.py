"""Levenberg-Marquardt on one spectrum, for every recipe and engine."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from fibrecat.analysis.star import LABELS
from fibrecat.analysis.uves import broadening
from fibrecat.analysis.uves.segments import Observed, Segments
from fibrecat.analysis.uves.unknowns import INDEX, LARGEST_STEP, Priors, vector
from fibrecat.core.arrays import Floats

LARGEST_STEPS = vector(LARGEST_STEP, otherwise=np.inf)

Engine = Callable[[Floats], Floats]
"""From labels to normalised flux on the segments, followed by its derivative by each label."""


@dataclass(frozen=True, eq=False)
class State:
    """The broadened model at `parameters`, with its derivatives."""

    parameters: Floats
    flux: Floats
    derivatives: Floats

    def __getitem__(self, name: str) -> float:
        return float(self.parameters[INDEX[name]])

    @property
    def labels(self) -> Floats:
        return self.parameters[: len(LABELS)]

    @classmethod
    def at(cls, parameters: Floats, engine: Engine) -> "State":
        labels, motions = np.split(parameters, [len(LABELS)])
        rows = engine(labels)
        size = rows.shape[1]
        rows[0] -= 1
        transform = broadening.to_fourier(rows)
        k = broadening.wavenumbers(size)
        kernels = broadening.transfer_and_derivatives(k, *motions)
        changed = np.vstack([transform * kernels[0], transform[0] * kernels[1:]])
        broad = broadening.from_fourier(changed, size)
        return cls(parameters, 1 + broad[0], broad[1:])


@dataclass(frozen=True, eq=False)
class Problem:
    """χ² with Gaussian priors. Without a `continuum`, each step finds the best one anew."""

    observed: Observed
    segments: Segments
    engine: Engine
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
        jacobian = state.derivatives * continuum
        if self.continuum is None:
            jacobian -= self.segments.straight_lines(jacobian, state.flux, self.weight) * state.flux
        return self.observed.flux - continuum * state.flux, jacobian

    def gradient(self, state: State, residual: Floats, jacobian: Floats) -> Floats:
        """Downhill, and of half the cost."""
        pull = (state.parameters - self.priors.centre) / self.priors.width**2
        return np.asarray(jacobian @ (self.weight * residual) - pull)

    def information(self, jacobian: Floats) -> Floats:
        return np.asarray(((jacobian * self.weight) @ jacobian.T) + np.diag(self.priors.width**-2))

    def weighted(self, weight: Floats) -> "Problem":
        return replace(self, weight=weight.astype(np.float32))


@dataclass(frozen=True)
class Linearised:
    """A problem near its solution."""

    residual: Floats
    jacobian: Floats
    covariance: Floats

    @classmethod
    def of(cls, problem: Problem, state: State) -> "Linearised":
        residual, jacobian = problem.linearised(state)
        return cls(residual, jacobian, np.linalg.inv(problem.information(jacobian)))


@lru_cache(1)
def _best_continuum(problem: Problem, state: State) -> Floats:
    return problem.segments.straight_lines(problem.observed.flux, state.flux, problem.weight)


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
            trial = State.at((here + step).clip(priors.lowest, priors.highest), problem.engine)
            if (gain := cost - problem.cost(trial)) > 0:
                break
            damping = max(10 * damping, 0.01)
        state, cost, damping = trial, cost - gain, damping / 10
    return state, False
