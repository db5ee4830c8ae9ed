"""Why a low-resolution result may not be trusted."""

from collections.abc import Mapping

from fibrecat.analysis.rv.attempt import Attempt
from fibrecat.analysis.rv.labels import LABELS, RANGES, least_logg, most_carbon
from fibrecat.analysis.rv.parameters import SHIFT
from fibrecat.analysis.rv.pixels import Pixels
from fibrecat.analysis.rv.solver import USUAL_CARBON_BELOW
from fibrecat.core.flags import Flag
from fibrecat.core.spectrum import Spectrum

MIN_PIXELS = 60
# The range that must be covered, in Å: less if the lines are sharp, by so much for their σ.
MIN_RANGE, RANGE_PER_KMS = (350.0, 600.0), 4.0
MIN_SNR, MAX_VELOCITY = 5.0, 600.0
HOT_ABOVE, COOL_BELOW = RANGES["teff"][1] - 300, RANGES["teff"][0] + 80
POOR_CHI2, POOR_MISFIT = 1.8, 0.035  # a poor fit has both
CARBON_MISFIT = 0.05  # more for each dex of carbon: nitrogen, ¹³C and barium are not fitted
CARBON_EDGE = 0.02  # dex; that edge moves with [Fe/H], so fits end only near it
SOOTY = {"teff": 4200.0, "c_fe": 1.0}  # cooler and richer, bands are too deep to interpolate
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
    least_range = min(max(RANGE_PER_KMS * width / attempt.blur, MIN_RANGE[0]), MIN_RANGE[1])
    misfit = POOR_MISFIT + CARBON_MISFIT * max(labels["c_fe"] - USUAL_CARBON_BELOW, 0)
    is_poor = quality.broad_chi2 > POOR_CHI2 * noise**2 and quality.misfit > misfit
    is_sooty = labels["teff"] < SOOTY["teff"] and labels["c_fe"] > SOOTY["c_fe"]
    is_vague = solution.errors[SHIFT] * noise > VAGUEST_SHIFT * width
    is_ambiguous = attempt.start.rival < RIVAL_PEAK_CHI2 * noise**2 and "shift" not in attempt.fix
    return (
        common_flags(attempt.spectrum, solution.values[SHIFT], quality.snr / noise)
        | Flag.TOO_HOT.when(labels["teff"] > HOT_ABOVE)
        | Flag.TOO_COOL.when(labels["teff"] < COOL_BELOW)
        | Flag.GRID_EDGE.when(_is_on_edge(labels, attempt.fix))
        | Flag.UNRELIABLE_REGION.when(is_sooty)
        | Flag.POOR_FIT.when(is_poor)
        | Flag.NO_SIGNAL.when(is_vague or not attempt.has_lines)
        | Flag.FEW_PIXELS.when(_covered_angstrom(attempt.pixels) < least_range)
        | Flag.MULTIPLE_PEAKS.when(is_ambiguous)
        | Flag.NOT_CONVERGED.when(solution.unsettled > UNSETTLED_CHI2 * max(quality.chi2, 1))
        | Flag.NORMALISED.when(attempt.may_lack_wings and "teff" not in attempt.fix)
        | Flag.VEILED.when(attempt.is_veiled)
    )


def _is_on_edge(labels: Mapping[str, float], fix: Mapping[str, float]) -> bool:
    """A fixed label may lie on the edge. Too little carbon is no fault: it becomes a limit."""
    ranges = RANGES | {
        "logg": (least_logg(labels["teff"]), RANGES["logg"][1]),
        "c_fe": (-float("inf"), most_carbon(labels["feh"]) - CARBON_EDGE),
    }
    return not all(
        low <= labels[name] <= high if name in fix else low < labels[name] < high
        for name, (low, high) in ranges.items()
    )


def _covered_angstrom(pixels: Pixels) -> float:
    position, grid, middle = pixels.position, pixels.templates.wavelength, len(pixels) // 2
    typical_step = float(position[middle + 20] - position[middle]) / 20
    covered = min(len(pixels) * typical_step, float(position[-1] - position[0]))
    return float(covered * (grid[int(position[middle]) + 1] - grid[int(position[middle])]))
