"""From the strengths of lines to the abundances of elements, with their errors and limits."""

from dataclasses import dataclass

import numpy as np

from fibrecat.analysis.star import LABELS, Star
from fibrecat.analysis.uves.abundance_rows import Abundance, LineAbundance
from fibrecat.analysis.uves.fit import Fit
from fibrecat.analysis.uves.lines import DETECTION_SIGMAS, LIMIT_SIGMAS, measure_lines
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.core.arrays import Floats, Ints, Mask
from fibrecat.core.flags import Flag

LN10 = np.log(10)
# A line's own error: of its log gf in dex, and of its width as a share, which saturation magnifies.
GF_ERROR, WIDTH_ERROR = 0.03, 0.04
# Na D is far from LTE and often blended with interstellar gas. Its rows are flagged.
DOUBTFUL_LINES, DOUBT_DEX = (5889.95, 5895.92), 0.3
ZERO_POINT_ERROR = 0.025  # dex, which no number of lines lessens
HALO_ERROR, HALO_RAMP = 0.06, (-2.0, -0.5)  # the same, for LTE's faults in metal-poor stars
POOR_CHI2, OUTLIER_SIGMAS = 9.0, 2.5
ROUNDS, LEAST_SHARE = 5, 0.05  # of an even weight, below which a line is not counted
LABEL_STEP = 1e-3


@dataclass(frozen=True)
class Composition:
    abundances: tuple[Abundance, ...]
    line_abundances: tuple[LineAbundance, ...]
    feh_lte: float | None


@dataclass(frozen=True)
class _Lines:
    """Each line's `amount`, which is 10^[X/Fe], with the error that noise gives it.

    `scatter` is the line's own error in dex, and `by_label` its derivatives by label and line.
    """

    amount: Floats
    noise: Floats
    scatter: Floats
    by_label: Floats
    correction: Floats
    poor: Mask
    doubtful: Mask
    inherited: int

    @property
    def flags(self) -> Ints:
        return np.asarray(
            self.inherited | Flag.POOR_FIT * self.poor | Flag.UNRELIABLE_REGION * self.doubtful
        )


def composition(
    fit: Fit, model: HighResolutionModel, covariance: Floats, flags: int
) -> Composition:
    """`covariance` is that of the labels. Every row inherits the fit's `flags`."""
    table, star = model.profiles.lines, Star(*fit.state.labels)
    elements, strengths = model.profiles.elements, measure_lines(fit, model.profiles)
    profiles, excess = strengths.profiles, strengths.excess
    usual, usual_by_label = _usual(star, elements)
    # The model's lines all have iron's corrections. One that has its own gives those back.
    published = model.nlte.at(star, usual + excess - profiles.iron_corrections)
    factor = 10 ** (usual + np.nan_to_num(published - profiles.iron_corrections))
    corrected_iron = (elements == "Fe") & (model.iron == "3D NLTE")
    correction = np.where(corrected_iron, profiles.iron_corrections, published)
    doubtful = np.isin(table["wlcent"], DOUBTFUL_LINES)
    saturation = WIDTH_ERROR / LN10 / profiles.growth(excess)[1]
    lines = _Lines(
        amount=factor * strengths.ratio,
        noise=factor * strengths.ratio_err * np.sqrt(np.maximum(strengths.chi2, 1)),
        scatter=np.sqrt(GF_ERROR**2 + saturation**2 + DOUBT_DEX**2 * doubtful),
        by_label=profiles.excess_by_label(excess) + usual_by_label,
        correction=correction,
        poor=strengths.chi2 > POOR_CHI2,
        doubtful=doubtful,
        inherited=flags,
    )
    sources = np.full(len(table), model.iron_source(star), object)
    sources[model.nlte.lines] = model.nlte.sources.tolist()
    sources[np.isnan(published) & (elements != "Fe")] = None
    floor = np.hypot(ZERO_POINT_ERROR, np.interp(star.feh, HALO_RAMP, [HALO_ERROR, 0]))
    counted = strengths.usable & (elements != "Fe")
    names = np.unique(elements[counted])
    members = _trusted(lines, counted & (elements == names[:, None]))
    neutral_iron = strengths.usable & strengths.detected & (table["species"] == "Fe 1")
    # Weak lines set an abundance, and saturated ones only the microturbulence.
    unsaturated = profiles.growth(excess)[1][neutral_iron] ** 4
    to_lte = np.nan_to_num(correction[neutral_iron])
    return Composition(
        _element_rows(names, members, lines, sources, covariance, floor),
        _line_rows(model, lines, strengths.usable, sources, covariance),
        float(star.feh - np.average(to_lte, weights=unsaturated)) if len(to_lte) else None,
    )


def _usual(star: Star, elements: np.ndarray) -> tuple[Floats, Floats]:
    """The [X/Fe] that the labels imply for each line, and its derivatives by label and line."""
    names, which = np.unique(elements, return_inverse=True)
    places = star.labels + np.vstack([np.zeros(len(LABELS)), LABEL_STEP * np.eye(len(LABELS))])
    mixtures = [Star(*place).with_usual_lithium().mixture for place in places.tolist()]
    values = np.array([[mixture.get(name, 0.0) for name in names] for mixture in mixtures])[
        :, which
    ]
    return values[0], (values[1:] - values[0]) / LABEL_STEP


def _limit_or_value(amount: Floats, noise: Floats) -> tuple[Floats, Mask]:
    """[X/Fe], and whether it is an upper limit."""
    is_limit = amount < DETECTION_SIGMAS * noise
    return np.log10(
        np.where(is_limit, np.maximum(amount, 0) + LIMIT_SIGMAS * noise, amount)
    ), is_limit


def _trusted(lines: _Lines, members: Mask) -> Mask:
    """By element and line: the lines without flags of their own, and doubtful ones if need be."""

    def preferring(chosen: Mask, among: Mask, if_any: Mask) -> Mask:
        return among & (chosen | ~(among & chosen & if_any).any(axis=1, keepdims=True))

    fitting = preferring(~lines.poor, members, if_any=np.array(True))
    return preferring(
        ~lines.doubtful, fitting, if_any=lines.amount > DETECTION_SIGMAS * lines.noise
    )


def _element_rows(
    names: np.ndarray,
    members: Mask,
    lines: _Lines,
    sources: np.ndarray,
    covariance: Floats,
    floor: float,
) -> tuple[Abundance, ...]:
    """Robust means of amounts, to which lines too weak to be seen alone still add their share."""
    amount, noise, share = lines.amount, lines.noise, LN10 * lines.scatter
    mean = np.broadcast_to(amount, members.shape)  # at first, each line stands for its element
    for _ in range(ROUNDS):
        variance, misses = noise**2 + (share * mean) ** 2, (amount - mean) ** 2
        weight = members / (variance + misses / OUTLIER_SIGMAS**2)
        weight /= weight.sum(axis=1, keepdims=True)
        mean = weight @ amount[:, None]
    x_fe, is_limit = _limit_or_value(mean[:, 0], np.sqrt(weight**2 @ noise**2))
    spread = np.sqrt((weight**2 * np.maximum(variance, misses)).sum(axis=1)) / 10**x_fe / LN10
    error = np.sqrt(spread**2 + _variance(lines.by_label @ weight.T, covariance) + floor**2)
    counts = weight > LEAST_SHARE / members.sum(axis=1, keepdims=True)
    columns = (
        names,
        x_fe,
        _or_none(error, is_limit),
        counts.sum(axis=1),
        is_limit,
        np.array([next(filter(None, sources[row]), None) for row in counts]),
        lines.flags[weight.argmax(axis=1)],
    )
    return tuple(map(Abundance, *(column.tolist() for column in columns), strict=True))


def _variance(by_label: Floats, covariance: Floats) -> Floats:
    """That which the labels give each column."""
    return np.asarray(((covariance @ by_label) * by_label).sum(axis=0))


def _line_rows(
    model: HighResolutionModel, lines: _Lines, usable: Mask, sources: np.ndarray, covariance: Floats
) -> tuple[LineAbundance, ...]:
    table = model.profiles.lines
    x_fe, is_limit = _limit_or_value(lines.amount, lines.noise)
    from_labels = _variance(lines.by_label, covariance)
    error = np.sqrt((lines.noise / 10**x_fe / LN10) ** 2 + lines.scatter**2 + from_labels)
    columns = (
        model.profiles.elements,
        model.profiles.species,
        table["wlcent"],
        table["excit"],
        x_fe,
        _or_none(error, is_limit),
        is_limit,
        _or_none(lines.correction, np.isnan(lines.correction)),
        sources,
        lines.flags,
    )
    return tuple(map(LineAbundance, *(column[usable].tolist() for column in columns), strict=True))


def _or_none(values: Floats, missing: Mask) -> np.ndarray:
    return np.where(missing, np.array(None), values)
