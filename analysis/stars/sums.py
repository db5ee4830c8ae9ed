"""Which of a star's low-resolution visits are added up, and the fits of those sums."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

from fibrecat.analysis.rv.result import Result
from fibrecat.analysis.stars.coadd import coadd
from fibrecat.core.flags import Flag
from fibrecat.core.spectrum import Spectrum
from fibrecat.db.stars import Star, Visit

NOT_ADDED = Flag.SATURATED | Flag.BLENDED | Flag.FEW_PIXELS | Flag.VEILED | Flag.NORMALISED
ALIKE_RESOLUTION = 1.2  # the fit finds the lines' width for itself within this factor
FITTED = [field.name for field in fields(Visit) if field.name in Result.__dataclass_fields__]

Fit = Callable[[Sequence[Spectrum]], Sequence[Result]]


@dataclass(frozen=True)
class Sum:
    """The fit of one or more visits."""

    fit: Visit
    spectrum_ids: frozenset[int]


def fitted_sums(stars: Sequence[Star], fit: Fit) -> list[list[Sum]]:
    """For each star. All are fitted in one call."""
    groups = [(i, group) for i, star in enumerate(stars) for group in _groups(star)]
    spectra = [_added(stars[i], group) for i, group in groups]
    sums: list[list[Sum]] = [[] for _ in stars]
    for (i, group), spectrum, result in zip(groups, spectra, fit(spectra), strict=True):
        values = {name: getattr(result, name) for name in FITTED}
        visit = replace(group[0], **values, snr=spectrum.snr, spectrum=None)
        sums[i].append(Sum(visit, frozenset(each.spectrum_id for each in group)))
    return sums


def _groups(star: Star) -> list[list[Visit]]:
    """By instrument and resolution, the best first. A star too faint in each also gets them all."""
    usable = [visit for visit in star.visits if _can_be_added(visit, bool(star.rv_variable))]
    usable.sort(key=lambda visit: -visit.snr)
    groups: list[list[Visit]] = []
    for visit in usable:
        if (group := next((g for g in groups if _are_alike(g[0], visit)), None)) is None:
            groups.append(group := [])
        group.append(visit)
    if len(groups) > 1 and star.rv is None:
        groups.append(sorted(usable, key=_resolving_power))
    return [group for group in groups if len(group) > 1]


def _can_be_added(visit: Visit, is_variable: bool) -> bool:
    if visit.spectrum is None or visit.barycorr is None or visit.flags is None:
        return False
    is_faint = bool(visit.flags & Flag.LOW_SNR)
    return not visit.flags & NOT_ADDED and (visit.has_velocity or (is_faint and not is_variable))


def _are_alike(one: Visit, other: Visit) -> bool:
    lower, higher = sorted(map(_resolving_power, (one, other)))
    return one.instrument == other.instrument and higher <= ALIKE_RESOLUTION * lower


def _resolving_power(visit: Visit) -> float:
    return (visit.spectrum and visit.spectrum.resolving_power) or 0.0


def _added(star: Star, group: Sequence[Visit]) -> Spectrum:
    """In the barycentric frame, with the first one's zero point and, if it varies, its velocity."""
    offsets = [(visit.rv or 0.0) if star.rv_variable else visit.zero_point for visit in group]
    moves = [
        (visit.barycorr or 0.0) - (offset - offsets[0])
        for visit, offset in zip(group, offsets, strict=True)
    ]
    return coadd([visit.spectrum for visit in group if visit.spectrum], moves)
