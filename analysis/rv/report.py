"""From the best fit to a row: values, honest errors, limits, class and flags."""

import math
from typing import Any, NamedTuple

from fibrecat.analysis.result import barycentric
from fibrecat.analysis.rv import drawing, flags
from fibrecat.analysis.rv.attempt import Attempt
from fibrecat.analysis.rv.carbon import Amount
from fibrecat.analysis.rv.classes import better_rival
from fibrecat.analysis.rv.labels import C_FE, FEH, LABELS, RANGES, most_carbon
from fibrecat.analysis.rv.parameters import SHIFT
from fibrecat.analysis.rv.result import Result, SpectralClass
from fibrecat.analysis.rv.solver import USUAL_CARBON_BELOW
from fibrecat.core.flags import Flag

# What stays of the scatter at high S/N, for stars left out of the model's correction.
FLOORS = {"teff": 80.0, "logg": 0.18, "feh": 0.085, "alpha_fe": 0.065, "c_fe": 0.12}
VELOCITY_FLOOR = 0.027  # of the lines' width
# The floors are added again for so many dex of [Fe/H] below the Sun's, for so many of [C/Fe] above
# the usual, for a veil, and twice for a spectrum that may have lost its lines' wings.
FLOOR_FEH, FLOOR_C_FE = 2.0, 0.7
# An abundance is measured if the spectrum alone gives it to this many dex.
MEASURED_TO = {"feh": 0.8, "alpha_fe": 0.16, "c_fe": 0.25}
# Where the metal lines are weak, a greater error of [Fe/H] allows that there are none.
WEAK_LINES_BELOW, WEAK_LINES_MEASURED_TO = -2.2, 0.3
PLAIN_BANDS = 0.09  # the error of [C/Fe] if all else were known
LIMIT_SIGMA, DETECTED_SIGMA = 2.5, 3.0
CARBON_RICH = 0.7  # [C/Fe] (Aoki et al. 2007)
NO_STAR = int(Flag.NO_SIGNAL | Flag.FEW_PIXELS | Flag.HIGH_VELOCITY)
UNCONVINCING = int(Flag.POOR_FIT | Flag.MULTIPLE_PEAKS | Flag.VEILED)
RIVAL_FLAGS = {
    SpectralClass.HOT: Flag.TOO_HOT,
    SpectralClass.WHITE_DWARF: Flag.TOO_HOT,
    SpectralClass.M: Flag.TOO_COOL,
    SpectralClass.EXTRAGALACTIC: Flag.POOR_FIT,
}


class Label(NamedTuple):
    value: float | None = None
    error: float | None = None
    is_limit: bool | None = None


def report(attempt: Attempt) -> Result:
    solution, factor = attempt.solution, _floor_factor(attempt)
    labels = {name: _label(attempt, name, FLOORS[name] * factor) for name in LABELS}
    bits = flags.of_fit(attempt)
    kind: SpectralClass | None
    if rival := better_rival(attempt, bits):
        kind, bits, labels = (
            rival,
            bits & ~Flag.VEILED | RIVAL_FLAGS[rival],
            dict.fromkeys(LABELS, Label()),
        )
    else:
        kind = _kind(labels["c_fe"], bits)
    columns: dict[str, Any] = {
        f"{name}_is_limit": labels[name].is_limit for name in ("feh", "c_fe")
    }
    for name, label in labels.items():
        columns[name], columns[f"{name}_err"] = label.value, label.error
    if "shift" not in attempt.fix:
        floor = VELOCITY_FLOOR * attempt.pixels.templates.typical_sigma_kms
        error = columns["rv_stat_err"] = solution.errors[SHIFT] * attempt.noise
        columns["rv_err"] = math.hypot(error, floor)
    shift = float(solution.values[SHIFT])
    return Result(
        flags=int(bits),
        shift=shift,
        rv=barycentric(shift, attempt.spectrum.barycorr),
        chi2=attempt.quality.chi2,
        solution=drawing.packed(
            solution.values, attempt.pixels.scale, attempt.blur, attempt.wings_lost
        ),
        spectral_class=kind and kind.value,
        **columns,
    )


def _kind(carbon: Label, bits: int) -> SpectralClass | None:
    """Of a spectrum that no rival describes better."""
    if bits & NO_STAR or (bits & Flag.LOW_SNR.value and bits & UNCONVINCING):
        return None
    if bits & Flag.TOO_HOT.value:
        return SpectralClass.HOT
    if (
        carbon.value
        and not carbon.is_limit
        and carbon.value - (carbon.error or 0) / 2 > CARBON_RICH
    ):
        return SpectralClass.CARBON
    if bits & Flag.TOO_COOL.value:
        return SpectralClass.M
    return None if bits & Flag.POOR_FIT.value else SpectralClass.FGK


def _label(attempt: Attempt, name: str, floor: float) -> Label:
    solution, index = attempt.solution, LABELS.index(name)
    value = float(solution.values[index])
    if name in attempt.fix:
        return Label(value, None, False)
    measured = Label(value, math.hypot(solution.errors[index] * attempt.noise, floor), False)
    if name not in MEASURED_TO:
        return measured
    step, error = solution.without_prior(index)
    amount, is_measured = (
        Amount.after(value, step, error),
        error * attempt.noise < MEASURED_TO[name],
    )
    if name == "c_fe":
        amount, highest = attempt.faint_carbon or amount, most_carbon(solution.values[FEH])
        if attempt.faint_carbon:
            is_measured &= amount.ratio > DETECTED_SIGMA * amount.error * attempt.noise
        elif value > CARBON_RICH:
            # Plain bands measure carbon even where iron, and so their ratio, is uncertain.
            is_measured |= (
                attempt.noise / math.sqrt(solution.information[index, index]) < PLAIN_BANDS
            )
    elif name == "feh" and value < WEAK_LINES_BELOW:
        is_measured, highest = error * attempt.noise < WEAK_LINES_MEASURED_TO, RANGES[name][1]
    else:
        return measured if is_measured else Label()
    if is_measured and value > RANGES[name][0]:
        return measured
    least = 10 ** (value - amount.reference)
    most = max(amount.ratio, least) + LIMIT_SIGMA * amount.error * attempt.noise
    limit = amount.reference + math.log10(most) + floor
    return Label(limit, None, True) if limit < highest else Label()


def _floor_factor(attempt: Attempt) -> float:
    feh, c_fe = attempt.solution.values[FEH], attempt.solution.values[C_FE]
    poorer, richer = min(feh, 0) / FLOOR_FEH, max(c_fe - USUAL_CARBON_BELOW, 0) / FLOOR_C_FE
    return math.hypot(1, poorer, richer, 2 * attempt.may_lack_wings, attempt.is_veiled)
