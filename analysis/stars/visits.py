"""What a star's spectra say together."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from fibrecat.analysis.stars.result import StarResult, StarSpectrum
from fibrecat.analysis.stars.sums import Sum
from fibrecat.core.flags import Flag
from fibrecat.db.stars import Element, Star, Visit

LABELS = ("teff", "logg", "feh", "alpha_fe", "c_fe")
MAY_BE_LIMITS = ("feh", "c_fe")
METAL_POOR = -1.0
# Stars grow tenfold more common for each dex of [Fe/H] there, so more scatter down than up.
LOG_SLOPE = math.log(10)
CONTRADICTION_SIGMAS = 4.0


class Estimate(NamedTuple):
    value: float
    error: float | None
    is_limit: bool = False


def combined(star: Star, sums: Sequence[Sum], threshold: float) -> StarResult:
    singles = [Sum(visit, frozenset([visit.spectrum_id])) for visit in star.visits]
    ranked = sorted([*sums, *singles], key=lambda s: (s.fit.is_high, s.fit.snr), reverse=True)
    values, in_rv = _velocity(star, ranked)
    if used := _for_parameters(ranked):
        fits = [each.fit for each in used]
        values |= _labels(fits) | {"parameter_origin": "uves" if fits[0].is_high else "rv"}
        if len(star.visits) > 1 or fits[0].is_high:  # or else the map knows more
            values |= _candidacy(values, threshold)
    else:
        reasons = (each.fit.flags for each in ranked if each.fit.flags is not None)
        values["flags"] = next(reasons, Flag.PROVISIONAL)
    in_parameters = {spectrum_id for each in used for spectrum_id in each.spectrum_ids}
    ids = [visit.spectrum_id for visit in star.visits]
    return StarResult(
        flags=values.pop("flags", 0),
        n_spectra=len(ids),
        snr=star.snr,
        n_rv=star.n_rv,
        **values,
        star_spectra=tuple(StarSpectrum(i, i in in_rv, i in in_parameters) for i in ids),
        star_abundances=_abundances(v for v in star.visits if v.spectrum_id in in_parameters),
    )


def _velocity(star: Star, ranked: Sequence[Sum]) -> tuple[dict[str, Any], frozenset[int]]:
    """The mean of the trusted visits or, without any, the best sum's. With the spectra used."""
    if star.rv is not None:
        ids = frozenset(visit.spectrum_id for visit in star.visits if visit.has_velocity)
        return {"rv": star.rv, "rv_err": star.rv_err, "rv_variable": star.rv_variable}, ids
    for each in ranked:
        if (fit := each.fit).has_velocity and len(each.spectrum_ids) > 1:
            error = math.hypot(fit.rv_err or 0, fit.zero_point_err)
            return {"rv": (fit.rv or 0) - fit.zero_point, "rv_err": error}, each.spectrum_ids
    return {}, frozenset()


def _for_parameters(ranked: Sequence[Sum]) -> list[Sum]:
    """Trusted fits that agree with the best, and that share no spectrum."""
    used: list[Sum] = []
    for each in ranked:
        is_new = all(each.spectrum_ids.isdisjoint(other.spectrum_ids) for other in used)
        if each.fit.has_parameters and is_new and not (used and _clash(each.fit, used[0].fit)):
            used.append(each)
    return used


def _clash(one: Visit, other: Visit) -> bool:
    if not (one.feh_err and other.feh_err):
        return False
    gap = abs((one.feh or 0) - (other.feh or 0))
    return gap > CONTRADICTION_SIGMAS * math.hypot(one.feh_err, other.feh_err)


def _labels(fits: Sequence[Visit]) -> dict[str, Any]:
    """Fits at one resolution share their model's errors, so only the two kinds average down."""
    labels: dict[str, Any] = {}
    for name in LABELS:
        kinds = defaultdict(list)
        for fit in fits:
            if (value := getattr(fit, name)) is not None:
                is_limit = name in MAY_BE_LIMITS and bool(getattr(fit, f"{name}_is_limit"))
                kinds[fit.is_high].append(Estimate(value, getattr(fit, f"{name}_err"), is_limit))
        if kinds:
            found = _mean([_mean(kind) for kind in kinds.values()], are_independent=True)
            labels |= {name: found.value, f"{name}_err": found.error}
            if name in MAY_BE_LIMITS:
                labels[f"{name}_is_limit"] = found.is_limit
    return labels


def _abundances(visits: Iterable[Visit]) -> tuple[Element, ...]:
    seen = defaultdict(list)
    for visit in visits:
        for row in visit.elements:
            seen[row.element].append(Estimate(row.x_fe, row.x_fe_err, row.is_limit))
    return tuple(Element(name, *_mean(each), len(each)) for name, each in sorted(seen.items()))


def _mean(estimates: Sequence[Estimate], are_independent: bool = False) -> Estimate:
    """Weighted by their errors. If none has one, as for limits, the lowest stands."""
    measured = [(each.value, each.error**-2) for each in estimates if each.error]
    if len(estimates) == 1 or not measured:
        return min(estimates, key=lambda each: (each.is_limit, each.value))
    weights = [weight for _, weight in measured]
    mean = sum(value * weight for value, weight in measured) / sum(weights)
    return Estimate(mean, (sum(weights) if are_independent else max(weights)) ** -0.5)


def _candidacy(labels: dict[str, Any], threshold: float) -> dict[str, Any]:
    """With Eddington's correction. An upper limit settles it or says nothing."""
    feh, error = labels.get("feh"), labels.get("feh_err")
    if feh is not None and error:
        chance = 0.5 * math.erfc((feh + LOG_SLOPE * error**2 - METAL_POOR) / error / math.sqrt(2))
    elif feh is not None and labels["feh_is_limit"] and feh < METAL_POOR:
        chance = 1.0
    else:
        return {}
    return {"p_metal_poor": chance, "is_candidate": chance > threshold}
