"""The default recipe: every pixel, weighted by how far the model can be trusted there."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fibrecat.analysis.uves.broadening import reach_kms
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.optimiser import Problem, minimise
from fibrecat.analysis.uves.start import Guess
from fibrecat.analysis.uves.state import State
from fibrecat.analysis.uves.unknowns import Prior, Priors
from fibrecat.core.arrays import Floats


@dataclass(frozen=True)
class Pass:
    """It stops when a step promises less than `enough` in χ². `slack` is extra model error."""

    iterations: int
    enough: float
    slack: float = 0.0


PASSES = (Pass(4, enough=60.0, slack=0.03), Pass(6, enough=4.0), Pass(12, enough=0.1))
USUAL_VMAC_KMS = 3.5
PRIORS = {
    "vmic": Prior(1.3, 0.35),
    "mg_fe": Prior(0.15, 0.3),
    "ca_fe": Prior(0.1, 0.3),
    "vmac2": Prior(USUAL_VMAC_KMS**2, 20.0),
}
GUESS_WIDTH_DEX, UNKNOWN_SIGMA2_WIDTH = 3.0, 10.0

# The model's error in any line: a floor, a share of the depth, and more in deep cores.
FLOOR, PER_DEPTH, PER_CORE, CORE_BELOW = 0.003, 0.03, 0.3, 0.55
# The continuum ripples across a Balmer line's wings, so their pixels err together, and each can
# count for little. They matter only where metal lines are few.
BALMER_CORE, BALMER_REACH, BALMER_ERROR = 3.0, 25.0, 0.15
# Other elements' lines all err together, and far more in the halo: weights by [Fe/H].
FOREIGN_WEIGHTS = {-2.0: 8.0, -0.7: 2.0}
LIKENESS = {"teff": 700.0, "logg": 2.0, "feh": 0.8}  # between stars that share faults
MISFIT_WEIGHT = 1.0
OUTLIER_SIGMAS = 3.0
UNUSABLE_VARIANCE = np.float32(1e6)


def begin(
    guess: Guess, model: HighResolutionModel, _fixed: Mapping[str, float]
) -> tuple[dict[str, float], Priors]:
    """Where the fit starts, and its priors."""
    motions = {
        "sigma2": guess.sigma2,
        "vmac2": USUAL_VMAC_KMS**2,
        "vsini2": guess.vsini**2,
        "shift": 0,
    }
    loose = {name: Prior(guess.labels[name], GUESS_WIDTH_DEX) for name in ("logg", "feh")}
    priors = Priors.of(
        PRIORS | loose | {"sigma2": Prior(guess.sigma2, UNKNOWN_SIGMA2_WIDTH)}, model
    )
    known = {"sigma2": guess.sigma2} if guess.resolution_is_known else {}
    return guess.labels | motions, priors.holding(known)


def solve(
    problem: Problem, state: State, model: HighResolutionModel
) -> tuple[Problem, State, bool]:
    for step in PASSES:
        problem = weighed(problem, state, model, step.slack)
        state, converged = minimise(problem, state, step.iterations, step.enough)
    return problem, state, converged


def weighed(
    problem: Problem, state: State, model: HighResolutionModel, slack: float = 0.0
) -> Problem:
    """By noise and model error. Cosmic rays, telluric and unlisted lines get less weight."""
    ivar = problem.observed.ivar
    weight = ivar / (1 + ivar * (model_variance(state, model) + np.float32(slack**2)))
    problem = replace(problem.weighted(weight), continuum=None)
    for _ in range(2):
        residual = problem.observed.flux - problem.continuum_for(state) * state.flux
        problem = problem.weighted(weight / (1 + (residual**2 * weight / OUTLIER_SIGMAS**2) ** 2))
    return problem


def line_strength(flux: Floats) -> float:
    """Misfits are kept relative to this, for they grow with the lines."""
    return float(1.01 - flux.mean())


def model_variance(state: State, model: HighResolutionModel) -> Floats:
    """What LTE gets wrong in any line, plus what it got wrong at each pixel in similar stars."""
    flux = state.flux
    error = FLOOR + PER_DEPTH * (1 - flux) + PER_CORE * np.maximum(CORE_BELOW - flux, 0)
    foreign = np.interp(state["feh"], list(FOREIGN_WEIGHTS), list(FOREIGN_WEIGHTS.values()))
    variance = error**2 + (np.float32(foreign) * model.foreign * (1 - flux)) ** 2
    variance += np.float32(BALMER_ERROR**2) * (model.balmer < BALMER_REACH)
    if len(model.misfits):
        offsets = model.misfit_labels - [state[name] for name in LIKENESS]
        distance = ((offsets / list(LIKENESS.values())) ** 2).sum(axis=1)
        likeness = np.exp(-0.5 * (distance - distance.min())).astype(np.float32)
        shares = likeness * (MISFIT_WEIGHT * line_strength(flux) / likeness.sum())
        variance += shares @ model.misfits
    reach = reach_kms(state["sigma2"], state["vmac2"], state["vsini2"])
    unusable = (model.segments.margin_kms < reach) | (model.balmer < BALMER_CORE)
    return np.where(unusable, UNUSABLE_VARIANCE, variance)
