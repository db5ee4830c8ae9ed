"""What a star's spectra say together."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from fibrecat.analysis.rv.result import Result
from fibrecat.analysis.stars.coadd import coadd
from fibrecat.analysis.stars.result import StarResult
from fibrecat.core.flags import ONLY_PARAMETERS, Flag
from fibrecat.core.spectrum import Spectrum
from fibrecat.db.stars import Star, Visit

NOT_ADDED = Flag.SATURATED | Flag.BLENDED | Flag.FEW_PIXELS | Flag.VEILED | Flag.NORMALISED
METAL_POOR = -1.0
# Stars grow tenfold more common for each dex of [Fe/H] there, so more scatter down than up.
LOG_SLOPE = math.log(10)
CONTRADICTION_SIGMAS = 4.0


def groups(star: Star) -> list[list[Visit]]:
    """Low-resolution visits that can be added up, the best first."""
    alike = defaultdict(list)
    for visit in sorted(star.visits, key=lambda visit: -visit.snr):
        if (spectrum := visit.spectrum) and _can_be_added(visit, bool(star.rv_variable)):
            alike[spectrum.instrument, round(spectrum.resolving_power or 0, -2)].append(visit)
    return [group for group in alike.values() if len(group) > 1]


def _can_be_added(visit: Visit, is_variable: bool) -> bool:
    if visit.flags is None or visit.barycorr is None or visit.flags & NOT_ADDED:
        return False
    is_trusted = not visit.flags & ~ONLY_PARAMETERS
    return is_trusted or (bool(visit.flags & Flag.LOW_SNR) and not is_variable)


def added(star: Star, group: Sequence[Visit]) -> Spectrum:
    """In the barycentric frame. A variable star's visits are moved to the first one's velocity."""
    first = group[0].rv or 0.0
    drifts = [(visit.rv or 0.0) - first if star.rv_variable else 0.0 for visit in group]
    moves = [(visit.barycorr or 0.0) - drift for visit, drift in zip(group, drifts, strict=True)]
    return coadd([visit.spectrum for visit in group if visit.spectrum], moves)


def as_visit(group: Sequence[Visit], spectrum: Spectrum, fitted: Result) -> Visit:
    """The fit of a group's sum, to stand beside the single visits."""
    values = {f.name: getattr(fitted, f.name) for f in fields(Visit) if hasattr(fitted, f.name)}
    return replace(group[0], **values, snr=spectrum.snr, spectrum=None)


def combined(star: Star, sums: Sequence[Visit], threshold: float) -> StarResult:
    """An instrument's errors do not average down, so each gives one estimate."""
    result = StarResult(
        0, len(star.visits), star.snr, star.n_rv, star.rv, star.rv_err, star.rv_variable
    )
    if star.rv is None:
        result = _with_velocity(result, sums)
    ranked = sorted([*sums, *star.visits], key=lambda v: (v.is_high, v.snr), reverse=True)
    if not (trusted := [v for v in ranked if v.flags == 0 and v.teff is not None]):
        reasons = (visit.flags for visit in ranked if visit.flags is not None)
        return replace(result, flags=next(reasons, Flag.PROVISIONAL))
    best, estimates = trusted[0], {(v.is_high, v.instrument): v for v in reversed(trusted)}
    agreeing = [visit for visit in estimates.values() if not _contradicts(visit, best)]
    origin = "uves" if best.is_high else "rv"
    result = replace(result, parameter_origin=origin, **_labels(agreeing))
    is_vague = result.feh_err is None and not result.feh_is_limit
    if result.feh is None or is_vague or (len(star.visits) == 1 and not best.is_high):
        return result
    chance = chance_of_metal_poor(result.feh, result.feh_err)
    return replace(
        result, p_metal_poor=chance, is_candidate=None if chance is None else chance > threshold
    )


def _with_velocity(result: StarResult, sums: Sequence[Visit]) -> StarResult:
    for visit in sorted(sums, key=lambda visit: -visit.snr):
        if visit.rv is not None and not (visit.flags or 0) & ~ONLY_PARAMETERS:
            error = math.hypot(visit.rv_err or 0, visit.zero_point_err)
            return replace(result, rv=visit.rv - visit.zero_point, rv_err=error)
    return result


def _contradicts(visit: Visit, best: Visit) -> bool:
    if not (visit.feh_err and best.feh_err):
        return False
    gap = abs((visit.feh or 0) - (best.feh or 0))
    return gap > CONTRADICTION_SIGMAS * math.hypot(visit.feh_err, best.feh_err)


def _labels(visits: Sequence[Visit]) -> dict[str, Any]:
    """Weighted means. A value without an error, such as a limit, counts only if all are so."""
    labels: dict[str, Any] = {}
    for name in ("teff", "logg", "feh", "alpha_fe", "c_fe"):
        pairs = [(getattr(visit, name), getattr(visit, f"{name}_err")) for visit in visits]
        known = [value for value, _ in pairs if value is not None]
        if measured := [(value, error**-2) for value, error in pairs if error]:
            total = sum(weight for _, weight in measured)
            labels[name] = sum(value * weight for value, weight in measured) / total
            labels[f"{name}_err"] = total**-0.5
        elif known:
            labels[name] = min(known)
        if known and name in ("feh", "c_fe"):
            limits = (getattr(visit, f"{name}_is_limit") for visit in visits)
            labels[f"{name}_is_limit"] = not measured and any(limits)
    return labels


def chance_of_metal_poor(feh: float, error: float | None) -> float | None:
    """With Eddington's correction. An upper limit settles it or says nothing."""
    if error is None:
        return 1.0 if feh < METAL_POOR else None
    return 0.5 * math.erfc((feh + LOG_SLOPE * error**2 - METAL_POOR) / error / math.sqrt(2))
