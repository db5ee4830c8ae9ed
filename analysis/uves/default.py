"""The default recipe: every pixel, weighted by how far the model can be trusted there."""

import numpy as np

from analysis.uves.model import HighResolutionModel
from analysis.uves.optimiser import SIGMA2, VMAC2, VSINI2, Problem, State, minimise
from core.arrays import Floats

# Iterations, the χ² gain at which to stop, and extra model error while the fit is still far off.
PASSES = ((4, 60.0, 0.03), (6, 4.0, 0.0), (12, 0.5, 0.0))
FLOOR, PER_DEPTH, PER_CORE, CORE_BELOW = 0.003, 0.015, 0.3, 0.55
BALMER_CORE, BALMER_ERROR = 2.0, 0.02
LIKENESS = np.array([700.0, 2.0, 0.8])  # in Teff, log g and [Fe/H], between stars that share faults
MISFIT_WEIGHT = 2.0
OUTLIER = 3.0


def solve(
    problem: Problem, state: State, model: HighResolutionModel
) -> tuple[Problem, State, bool]:
    observed = problem.observed
    for iterations, enough, slack in PASSES:
        variance = model_variance(state, model) + np.float32(slack**2)
        problem = problem.weighted(observed.ivar / (1 + observed.ivar * variance))
        # Cosmic rays, telluric lines and lines that the list lacks get less weight.
        weight = problem.weight
        for _ in range(2):
            residual = observed.flux - problem.continuum_for(state) * state.flux
            problem = problem.weighted(weight / (1 + (residual**2 * weight / OUTLIER**2) ** 2))
        state, converged = minimise(problem, state, iterations, enough)
    return problem, state, converged


def model_variance(state: State, model: HighResolutionModel) -> Floats:
    """What LTE gets wrong in any line, plus what it got wrong at each pixel in similar stars."""
    flux, parameters = state.flux, state.parameters
    error = FLOOR + PER_DEPTH * (1 - flux) + PER_CORE * np.maximum(CORE_BELOW - flux, 0)
    error += BALMER_ERROR * (model.balmer < 25) * np.minimum(10 * (1 - flux), 1)
    variance = error**2
    if len(model.misfits):
        distance = (((model.misfit_labels - parameters[:3]) / LIKENESS) ** 2).sum(axis=1)
        likeness = np.exp(-0.5 * (distance - distance.min())).astype(np.float32)
        variance += MISFIT_WEIGHT * (likeness / likeness.sum()) @ model.misfits
    # Broadening carries in light from beyond the ends of a segment, where there is no model.
    reach = 2.2 * np.sqrt(parameters[SIGMA2] + (parameters[VMAC2] + parameters[VSINI2]) / 4)
    unusable = (model.segments.margin_kms < min(reach, 30)) | (model.balmer < BALMER_CORE)
    return np.where(unusable, np.float32(1e6), variance)
