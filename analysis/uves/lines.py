"""How strong each measured line is, in a spectrum whose parameters are known."""

from dataclasses import dataclass

import numpy as np

from fibrecat.analysis.compiling import compiled
from fibrecat.analysis.statistics import scatter
from fibrecat.analysis.uves.broadening import broaden, reach_kms
from fibrecat.analysis.uves.fit import Fit
from fibrecat.analysis.uves.profiles import WIDEST_EXCESS, WINDOW, LineModel, Profiles
from fibrecat.analysis.uves.state import State
from fibrecat.core.arrays import Floats, Mask

ROUNDS = 4
DETECTION_SIGMAS, LIMIT_SIGMAS = 4.0, 3.0  # with hundreds of lines, 3σ would find some by chance
# The model's error in a pixel: a floor, and shares of the depth of blends and of the line itself.
FLOOR, PER_BLEND, PER_DEPTH = 0.003, 0.1, 0.05
# Errors that a line's pixels share: of the continuum, and as a share of the blends under it.
CONTINUUM_ERROR, BLEND_ERROR = 0.001, 0.1
OUTLIER_SIGMAS = 3.0
STRONGEST = -4.4  # log of width over wavelength; a stronger line's wings leave its window
LARGEST_STEP_DEX = 1.0


@dataclass(frozen=True)
class Strengths:
    """Each line's abundance as a ratio to that which the labels imply. Noise may make it negative.

    `excess` is where the line's profile was last evaluated: at its abundance, or its upper limit.
    """

    profiles: Profiles
    excess: Floats
    ratio: Floats
    ratio_err: Floats
    chi2: Floats
    usable: Mask

    @property
    def detected(self) -> Mask:
        return self.ratio > DETECTION_SIGMAS * self.ratio_err


def measure_lines(fit: Fit, model: LineModel) -> Strengths:
    """Scale each line's profile to the data, move along its curve of growth, and repeat."""
    state, profiles = fit.state, model.at(fit.state.labels)
    observed = fit.rebinner.observe(fit.frame_kms, model.windows)
    flux, ivar = observed.flux.reshape(-1, WINDOW), observed.ivar.reshape(-1, WINDOW)
    reach = reach_kms(state["sigma2"], state["vmac2"], state["vsini2"])
    ivar = ivar * (model.windows.margin_kms[:WINDOW] >= reach)
    blur = _blur(state)
    blends = profiles.blends @ blur
    blend_variance = (FLOOR + PER_BLEND * (1 - blends)) ** 2
    excess, trust, noisier = np.zeros(len(flux)), np.ones_like(flux), 1.0
    for number in range(ROUNDS):
        depth = profiles.depths(excess) @ blur
        weight = ivar / (1 + ivar * (blend_variance + (PER_DEPTH * depth) ** 2))
        scale, error, residual = _scale(flux, weight * trust / noisier**2, blends, depth)
        misses, slope = residual**2 * weight, profiles.growth(excess)[1]
        if number < ROUNDS - 1:
            trust = 1 / (1 + (misses / OUTLIER_SIGMAS**2) ** 2)
            noisier = _extra_noise(residual, weight, blur)
            wanted = np.where(
                scale > DETECTION_SIGMAS * error, scale, np.maximum(scale, 0) + LIMIT_SIGMAS * error
            )
            step = (np.log10(wanted) / slope).clip(-LARGEST_STEP_DEX, LARGEST_STEP_DEX)
            excess = (excess + step).clip(-WIDEST_EXCESS, WIDEST_EXCESS)
    within = depth / depth.max(axis=1, keepdims=True)
    chi2 = (misses * within).sum(axis=1) / within.sum(axis=1)
    covered = ((ivar > 0) * within).sum(axis=1) > 0.9 * within.sum(axis=1)
    weak_enough = profiles.growth(excess)[0] - np.log10(model.lines["wlcent"]) < STRONGEST
    ratio, ratio_err = 10**excess * (1 + (scale - 1) / slope), 10**excess * error / slope
    usable = covered & weak_enough & (np.abs(excess) < WIDEST_EXCESS)
    return Strengths(profiles, excess, ratio, ratio_err, chi2, usable)


def _blur(state: State) -> Floats:
    """The fit's broadening and shift, as a matrix by which a window's flux is multiplied."""
    sigma, vmac, vsini = (np.sqrt(state[name]) for name in ("sigma2", "vmac2", "vsini2"))
    sharp_line = 1.0 - (np.arange(2 * WINDOW) == WINDOW)
    kernel = 1 - broaden(sharp_line, sigma, vmac, vsini, state["shift"])
    matrix = kernel[WINDOW + np.arange(WINDOW) - np.arange(WINDOW)[:, None]]
    return np.asarray(matrix / matrix.sum(axis=0), np.float32)


def _extra_noise(residual: Floats, weight: Floats, blur: Floats) -> float:
    """How much more the windows ripple on the scale of a line than their errors say.

    Resampled spectra have correlated noise, in which chance ripples would pass for lines.
    """
    sample = slice(None, None, WINDOW // 8)
    smooth = (residual * np.sqrt(weight)) @ (blur / np.linalg.norm(blur, axis=0))[:, sample]
    seen = smooth[weight[:, sample] > 0]
    return max(scatter(seen), 1.0) if len(seen) else 1.0


@compiled
def _scale(
    flux: Floats, weight: Floats, blends: Floats, depth: Floats
) -> tuple[Floats, Floats, Floats]:
    """The scale in flux = continuum × (blends − scale × depth), its error, and the residuals."""
    scale, error, residual = np.empty(len(flux)), np.empty(len(flux)), np.empty_like(flux)
    models, blending, distinct = blends - depth, np.float32(1) - blends, np.empty_like(flux[0])
    for i in range(len(flux)):
        model, weights, line, deepest = models[i], weight[i], depth[i], depth[i, 0]
        norm, overlap = _dot(weights, model, model) + 1e-9, _dot(weights, model, line)
        for p in range(len(line)):  # the part of the line that no change of continuum can mimic
            distinct[p], deepest = line[p] - overlap / norm * model[p], max(deepest, line[p])
        information = _dot(weights, distinct, distinct) + 1e-9
        more = -_dot(weights, distinct, flux[i]) / information
        continuum = max((_dot(weights, model, flux[i]) + more * overlap) / norm, 0.1)
        blended = BLEND_ERROR * _dot(weights, distinct, blending[i]) / information
        scale[i] = 1 + more / continuum
        error[i] = np.sqrt(1 / information + blended**2 + (CONTINUUM_ERROR / deepest) ** 2)
        for p in range(len(line)):
            residual[i, p] = (flux[i, p] + more * line[p]) / continuum - model[p]
    return scale, error, residual


@compiled
def _dot(weight: Floats, first: Floats, second: Floats) -> float:
    total = 0.0
    for p in range(len(weight)):
        total += weight[p] * first[p] * second[p]
    return total
