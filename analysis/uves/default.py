"""The default recipe: every pixel, weighted by how far the model can be trusted there."""

import numpy as np

from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.optimiser import SIGMA2, VMAC2, VSINI2, Problem, State, minimise
from fibrecat.core.arrays import Floats

# Iterations, the χ² gain at which to stop, and extra model error while the fit is still far off.
PASSES = ((4, 60.0, 0.03), (6, 4.0, 0.0), (12, 0.5, 0.0))
FLOOR, PER_DEPTH, PER_CORE, CORE_BELOW = 0.003, 0.03, 0.3, 0.55
# The continuum ripples across a Balmer line's wings, so their pixels err together, and each can
# count for little. They matter only where metal lines are few.
BALMER_CORE, BALMER_REACH, BALMER_ERROR = 3.0, 25.0, 0.15
# MgH is too strong in the models of α-rich dwarfs, which would then come out too cool.
MGH_BAND, MGH_ERROR = (5100.0, 5200.0), 0.06
# In metal-poor stars, low-excitation Fe I lines are far from 1D LTE, and make them too cool.
LOW_EXCITATION_ERROR, HALO_RAMP = 0.7, (-2.0, -1.0)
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


def line_strength(flux: Floats) -> float:
    """Misfits are kept relative to this, for they grow with the lines."""
    return float(1.01 - flux.mean())


def model_variance(state: State, model: HighResolutionModel) -> Floats:
    """What LTE gets wrong in any line, plus what it got wrong at each pixel in similar stars."""
    flux, parameters = state.flux, state.parameters
    error = FLOOR + PER_DEPTH * (1 - flux) + PER_CORE * np.maximum(CORE_BELOW - flux, 0)
    halo = np.float32(np.interp(parameters[2], HALO_RAMP, [1, 0]))
    wavelength = model.segments.wavelength
    in_band = (wavelength > MGH_BAND[0]) & (wavelength < MGH_BAND[1])
    variance = error**2 + np.float32(BALMER_ERROR**2) * (model.balmer < BALMER_REACH)
    variance += ((1 - halo) * MGH_ERROR) ** 2 * in_band
    variance += (halo * LOW_EXCITATION_ERROR * (1 - flux)) ** 2 * model.low_excitation
    if len(model.misfits):
        distance = (((model.misfit_labels - parameters[:3]) / LIKENESS) ** 2).sum(axis=1)
        likeness = np.exp(-0.5 * (distance - distance.min())).astype(np.float32)
        shares = likeness * (MISFIT_WEIGHT * line_strength(flux) / likeness.sum())
        variance += shares @ model.misfits
    # Broadening carries in light from beyond the ends of a segment, where there is no model.
    reach = 2.2 * np.sqrt(parameters[SIGMA2] + (parameters[VMAC2] + parameters[VSINI2]) / 4)
    unusable = (model.segments.margin_kms < min(reach, 30)) | (model.balmer < BALMER_CORE)
    return np.where(unusable, np.float32(1e6), variance)
