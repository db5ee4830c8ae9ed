"""The steps of Gavel et al. (2019), as `recipe = "lumba"` follows them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fibrecat.analysis.star import LABELS, macroturbulence, microturbulence
from fibrecat.analysis.uves.continuum import straight_lines
from fibrecat.analysis.uves.default import weighed
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.optimiser import Problem, minimise
from fibrecat.analysis.uves.start import Guess
from fibrecat.analysis.uves.state import State
from fibrecat.analysis.uves.unknowns import INDEX, Priors
from fibrecat.core.arrays import Floats, Mask

ITERATIONS = (2, 20)
LOWEST_FEH = -3.0  # below it, this recipe put CD −38 245 0.8 dex too high in [Fe/H]
C_FRAC, E_FRAC, C_WT, PIXELS_AT_EACH_END = 0.2, 0.005, 3.0, 10
SPIKE, SPIKE_SIGMAS = 0.2, 3.0  # of the continuum, and then so many times the noise


def begin(
    guess: Guess, model: HighResolutionModel, fixed: Mapping[str, float]
) -> tuple[dict[str, float], Priors]:
    """Abundances start solar, and macroturbulence is folded into v sin i (appendices A and E)."""
    teff, logg = guess.labels["teff"], guess.labels["logg"]
    labels = guess.labels | {"vmic": microturbulence(teff, logg), "mg_fe": 0.0, "ca_fe": 0.0}
    vmac2, held = macroturbulence(teff, logg) ** 2, {"sigma2": guess.sigma2}
    if "vsini" not in fixed:  # if it is, macroturbulence must take up the rest
        held["vmac2"] = 0.0
    motions = {"vmac2": vmac2, "vsini2": guess.vsini**2 + vmac2, "shift": 0.0}
    return labels | motions | held, Priors.of({}, model).holding(held)


def solve(
    problem: Problem, state: State, model: HighResolutionModel
) -> tuple[Problem, State, bool]:
    """Normalise, take at most 2 steps, normalise again, and take at most 20 (section 3.1)."""
    observed = problem.observed
    for iterations in ITERATIONS:
        good = _without_spikes(problem, state, model)
        mask = continuum_mask(observed.flux, good, state.flux, model)
        continuum = straight_lines(model.segments, observed.flux, state.flux, observed.ivar * mask)
        fitted = good & model.line_mask & (state.flux >= core_threshold(state["feh"]))
        fitted &= continuum > 0.1
        # Equation 1 weights each pixel by its observed, normalised flux.
        weight = fitted * observed.ivar * (observed.flux / np.maximum(continuum, 0.1)).clip(0, 1.5)
        problem = replace(problem.weighted(weight), continuum=continuum)
        enough = 1e-4 * problem.cost(state)
        state, converged = minimise(problem, state, iterations, enough)
    return problem, state, converged


def _without_spikes(problem: Problem, state: State, model: HighResolutionModel) -> Mask:
    """The paper's spectra come cleaned. Here, what is far from any such star is left out."""
    flux, ivar = problem.observed.flux, problem.observed.ivar
    continuum = weighed(problem, state, model, slack=SPIKE / SPIKE_SIGMAS).continuum_for(state)
    excess = np.abs(flux - continuum * state.flux) - SPIKE
    return (ivar > 0) & (excess * np.sqrt(ivar) < SPIKE_SIGMAS)


def core_threshold(feh: float) -> float:
    """Line cores below this flux are not in LTE, and are left out (appendix C)."""
    return 0.60 if feh > -1 else 0.65 if feh > -2 else 0.72


def continuum_mask(flux: Floats, good: Mask, synthetic: Floats, model: HighResolutionModel) -> Mask:
    """Pixels high in both data and model, but not the very highest (appendix D).

    A pixel is ranked by its two neighbours: its own noise would lift the continuum.
    """
    segments = model.segments
    weight, ones = good.astype(np.float32), np.ones_like(flux)
    for _ in range(3):  # a straight line through the highest points
        line = straight_lines(segments, flux, ones, weight)
        weight = np.where(flux > line, 1, 0.02) * good
    level = np.where(good, flux / np.maximum(line, 1e-3), -np.inf)
    beside = (np.roll(level, 1) + np.roll(level, -1)) / 2
    mask = np.zeros(len(flux), bool)
    for part in segments.slices():
        own_rank, observed_rank, model_rank = (
            _share_above(v[part]) for v in (level, beside, synthetic)
        )
        # The least c_frac that would admit each pixel.
        needed = np.maximum(observed_rank - E_FRAC, (model_rank - E_FRAC) / C_WT)
        needed[(own_rank < E_FRAC) | model.line_mask[part] | ~good[part]] = np.inf
        chosen = needed <= C_FRAC
        third = len(needed) // 3
        for end in (slice(third), slice(-third, None)):
            chosen[end] |= needed[end] <= np.sort(needed[end])[:PIXELS_AT_EACH_END][-1]
        mask[part] = chosen & np.isfinite(needed)
    return mask


def _share_above(values: Floats) -> Floats:
    return np.asarray((np.argsort(np.argsort(-values)) + 0.5) / len(values))


def heuristic_errors(problem: Problem, state: State) -> Floats:
    """SME's errors: the spread of the changes that would each cancel one residual (equation 2).

    Pixels count in proportion to their sensitivity, as in Piskunov & Valenti (2017).
    """
    residual, jacobian = problem.linearised(state)
    used = (problem.weight > 0) & (residual**2 * problem.observed.ivar < 25)
    errors = np.full(len(jacobian), np.nan)
    for i in (INDEX[name] for name in LABELS):
        if (pixels := used & (jacobian[i] != 0)).any():
            slope = jacobian[i, pixels].astype(float)
            weights = np.abs(slope) * np.sqrt(problem.observed.ivar[pixels])
            low, high = np.quantile(
                residual[pixels] / slope, [0.16, 0.84], weights=weights, method="inverted_cdf"
            )
            errors[i] = (high - low) / 2
    return errors
