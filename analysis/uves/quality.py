"""Why a fit may not be trusted."""

from dataclasses import dataclass

import numpy as np

from fibrecat.analysis.star import Star
from fibrecat.analysis.uves.continuum import straight_lines, unlike_continuum
from fibrecat.analysis.uves.fit import Fit
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.optimiser import Linearised, Problem
from fibrecat.analysis.uves.state import State
from fibrecat.analysis.uves.unknowns import INDEX
from fibrecat.core.flags import Flag
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import add_velocities

ENOUGH_SEGMENTS = 40
USED_WEIGHT = 1e-3  # a pixel with less took no part
BLOCK = 4  # pixels, which average noise away and leave a wrong line standing
ATMOSPHERE = ("teff", "logg", "feh")
MIN_SNR, MAX_VSINI, MAX_VELOCITY = 8.0, 25.0, 600.0
MIN_DETECTION_SIGMAS, MAX_EXCESS, MAX_SECOND_PEAK = 15.0, 0.42, 0.1
MAX_VEILING, CALMEST = 0.08, 0.45  # shares of the light, and of the usual microturbulence
COOLEST_DWARF = 4000.0  # K; below it the line lists lack too much TiO


@dataclass(frozen=True)
class Misfit:
    """`excess` is the rms residual beyond the noise, over the lines'; `detection` the lines' S/N.

    `veiling` is the share of the light that seems to be smooth, and not the star's.
    """

    excess: float
    detection: float
    veiling: float | None = None
    veiling_err: float = np.inf
    vmic_err: float = np.inf

    @classmethod
    def of(cls, problem: Problem, state: State, step: Linearised) -> Misfit:
        residual = step.residual
        flux, used = state.flux, problem.weight > USED_WEIGHT
        lines = flux - straight_lines(problem.segments, flux, np.ones_like(flux), used)
        whole = np.logical_and.reduce(_blocks(used))
        if not whole.any():
            return cls(np.inf, 0.0)
        misses, depths = (_blocks(values).compress(whole, axis=1) for values in (residual, lines))
        noise = np.mean(np.diff(misses.clip(-0.5, 0.5), 2, axis=0) ** 2) / 6 / BLOCK
        excess = max(np.mean(misses.mean(axis=0).clip(-0.3, 0.3) ** 2) - 1.5 * noise, 0)
        return cls(
            float(np.sqrt(excess) / (np.sqrt(np.mean(depths.mean(axis=0) ** 2)) + 0.01)),
            float(np.sqrt(problem.weight @ lines**2)),
            *_veiling(problem, state, step),
            float(np.sqrt(np.diag(step.covariance))[INDEX["vmic"]]),
        )


def _blocks(values: np.ndarray) -> np.ndarray:
    """With a column for each."""
    return values[: len(values) // BLOCK * BLOCK].reshape(-1, BLOCK).T.copy()


def _veiling(problem: Problem, state: State, step: Linearised) -> tuple[float, float]:
    """The share of smooth light, and its error, from one step in which all else may follow."""
    depth = problem.continuum_for(state) * (1 - state.flux)
    filling = unlike_continuum(problem.segments, depth, state.flux, problem.weight)
    weighted, residual, jacobian = problem.weight * filling, step.residual, step.jacobian
    overlap = jacobian @ weighted
    mimicked = step.covariance @ overlap
    information = max(float(weighted @ filling - mimicked @ overlap), 1e-9)
    gradient = weighted @ residual - mimicked @ problem.gradient(state, residual, jacobian)
    more = max(float(gradient / information), -0.5)  # light, as a share of the star's
    return more / (1 + more), information**-0.5


def _is_veiled(fit: Fit, misfit: Misfit) -> bool:
    """Extra light also shows as a microturbulence that only a cool dwarf could have."""
    star = Star(*fit.state.labels)
    too_calm = (
        star.vmic + misfit.vmic_err < CALMEST * Star.typical(star.teff, star.logg, star.feh).vmic
    )
    too_calm &= "vmic" not in fit.fixed and (star.teff > 5400 or star.logg < 4)
    return too_calm or (misfit.veiling or 0) > MAX_VEILING + 2 * misfit.veiling_err


def flags(
    fit: Fit, spectrum: Spectrum, model: HighResolutionModel, misfit: Misfit, segments: int
) -> int:
    teff, logg = fit.state["teff"], fit.state["logg"]
    at_edge = any(
        fit.state[name] in model.limits[name] for name in ATMOSPHERE if name not in fit.fixed
    )
    velocity = add_velocities(fit.shift, spectrum.barycorr or 0.0)
    cool_dwarf, no_atmosphere = teff < COOLEST_DWARF and logg > 3.8, logg < (teff - 5200) / 600
    return (
        Flag.FEW_PIXELS.when(segments < ENOUGH_SEGMENTS)
        | Flag.LOW_SNR.when(spectrum.snr < MIN_SNR)
        | Flag.NO_SIGNAL.when(misfit.detection < MIN_DETECTION_SIGMAS)
        | Flag.POOR_FIT.when(misfit.excess > MAX_EXCESS)
        | Flag.GRID_EDGE.when(at_edge)
        | Flag.NOT_CONVERGED.when(not fit.converged)
        | Flag.HIGH_VELOCITY.when(abs(velocity) > MAX_VELOCITY)
        | Flag.FAST_ROTATOR.when(fit.line_sigma(0) > 0.5 * MAX_VSINI)
        | Flag.DOUBLE_LINED.when(fit.correlation.second_peak > MAX_SECOND_PEAK)
        | Flag.UNRELIABLE_REGION.when(cool_dwarf or no_atmosphere)
        | Flag.VEILED.when(_is_veiled(fit, misfit))
    )
