"""Why a low-resolution result may not be trusted."""

import numpy as np

from fibrecat.analysis.rv.attempt import Attempt
from fibrecat.analysis.rv.labels import LABELS, RANGES, least_logg, most_carbon
from fibrecat.analysis.rv.parameters import SHIFT
from fibrecat.analysis.rv.pixels import Pixels
from fibrecat.analysis.rv.solver import USUAL_CARBON_BELOW
from fibrecat.core.flags import Flag
from fibrecat.core.spectrum import Spectrum

MIN_PIXELS = 60
MIN_RANGE = (350.0, 600.0)  # in Å: at and above LAMOST's resolution, and at and below VIRUS's
AT_SIGMA_KMS = (70.0, 150.0)
MIN_SNR, MAX_VELOCITY = 5.0, 600.0
HOT_ABOVE, COOL_BELOW = RANGES["teff"][1] - 300, RANGES["teff"][0] + 80
POOR_CHI2, POOR_MISFIT = 1.8, 0.035  # a poor fit has both
CARBON_MISFIT = 0.05  # more for each dex of carbon: nitrogen, ¹³C and barium are not fitted
VAGUEST_SHIFT = 0.6  # of the lines' width
RIVAL_PEAK_CHI2, UNSETTLED_CHI2 = 6.0, 10.0


def common_flags(spectrum: Spectrum, shift: float, snr: float) -> int:
    """Those that do not depend on the method."""
    velocity = shift + (spectrum.barycorr or 0)
    return (
        spectrum.flags
        | Flag.LOW_SNR.when(snr < MIN_SNR)
        | Flag.HIGH_VELOCITY.when(abs(velocity) > MAX_VELOCITY)
    )


def of_fit(attempt: Attempt) -> int:
    solution, quality, noise = attempt.solution, attempt.quality, attempt.noise
    labels = dict(zip(LABELS, solution.values.tolist(), strict=False))
    width = attempt.pixels.templates.typical_sigma_kms
    least_range = np.interp(width / attempt.blur, AT_SIGMA_KMS, MIN_RANGE)
    misfit = POOR_MISFIT + CARBON_MISFIT * max(labels["c_fe"] - USUAL_CARBON_BELOW, 0)
    is_poor = quality.broad_chi2 > POOR_CHI2 * noise**2 and quality.misfit > misfit
    is_vague = solution.errors[SHIFT] * noise > VAGUEST_SHIFT * width
    is_ambiguous = attempt.start.rival < RIVAL_PEAK_CHI2 * noise**2 and "shift" not in attempt.fix
    return (
        common_flags(attempt.spectrum, solution.values[SHIFT], quality.snr / noise)
        | Flag.TOO_HOT.when(labels["teff"] > HOT_ABOVE)
        | Flag.TOO_COOL.when(labels["teff"] < COOL_BELOW)
        | Flag.GRID_EDGE.when(_on_edges(labels) - attempt.fix.keys())
        | Flag.POOR_FIT.when(is_poor)
        | Flag.NO_SIGNAL.when(is_vague or not attempt.has_lines)
        | Flag.FEW_PIXELS.when(_covered_angstrom(attempt.pixels) < least_range)
        | Flag.MULTIPLE_PEAKS.when(is_ambiguous)
        | Flag.NOT_CONVERGED.when(solution.unsettled > UNSETTLED_CHI2 * max(quality.chi2, 1))
        | Flag.NORMALISED.when(attempt.may_lack_wings and "teff" not in attempt.fix)
        | Flag.VEILED.when(attempt.is_veiled)
    )


def _on_edges(labels: dict[str, float]) -> set[str]:
    """Too little carbon is no fault: it is reported as a limit."""
    ranges = RANGES | {
        "logg": (least_logg(labels["teff"]), RANGES["logg"][1]),
        "c_fe": (-float("inf"), most_carbon(labels["feh"]) - 0.02),
    }
    return {name for name, (low, high) in ranges.items() if not low < labels[name] < high}


def _covered_angstrom(pixels: Pixels) -> float:
    position, grid, middle = pixels.position, pixels.templates.wavelength, len(pixels) // 2
    typical_step = float(position[middle + 20] - position[middle]) / 20
    covered = min(len(pixels) * typical_step, float(position[-1] - position[0]))
    return float(covered * (grid[int(position[middle]) + 1] - grid[int(position[middle])]))
