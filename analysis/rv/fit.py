"""The default method: the velocity and all labels fitted together.

The first fit takes a spectrum at its word. Each later step doubts one thing about it, and fits
again only if the solution so far points that way.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import batched

from fibrecat.analysis.rv.attempt import Attempt
from fibrecat.analysis.rv.flags import MIN_PIXELS
from fibrecat.analysis.rv.labels import C_FE
from fibrecat.analysis.rv.model import LowResolutionModel
from fibrecat.analysis.rv.parameters import (
    VEILS,
    WIDTH,
)
from fibrecat.analysis.rv.pixels import Pixels
from fibrecat.analysis.rv.report import DETECTED_SIGMA, report
from fibrecat.analysis.rv.result import Result
from fibrecat.analysis.rv.search import search
from fibrecat.analysis.rv.templates import LineSpread
from fibrecat.core.flags import Flag
from fibrecat.core.spectrum import Spectrum

AT_A_TIME = 64  # so that a search's arrays stay in the processor's cache
WRONG_ERRORS = 2.0  # times the stated ones
RETRIES = 3
WRONG_WIDTH = (-0.35, 0.45)  # beyond these, the first-order change of line width is too rough
LOG_BLUR_STEP = 0.16
FLEXIBLE_TERMS = 40
# A spectrum is taken to be normalised if the tops of so many parts of it agree so well.
FLAT_PARTS, FLAT, FLAT_NEAR_ONE = 10, 0.08, 0.2
WAVY_CHI2 = 5.0
WINGS_LOST, WINGS_SEEN = (0.5, 1.0), 9.0  # shares to try, and the χ² that rules them out
# A veil is tried where one step would gain the first χ², and believed if it gains the second.
VEIL_HINT, VEIL_GAIN = 6.5, 9.0
LEAST_VEIL = 0.15  # of the star's own light


def fit_spectra(
    spectra: Sequence[Spectrum], model: LowResolutionModel, fix: Mapping[str, float] | None = None
) -> list[Result]:
    results = [Result(Flag.FEW_PIXELS)] * len(spectra)
    groups = defaultdict(list)
    for i, spectrum in enumerate(spectra):
        groups[LineSpread.of(spectrum)].append(i)
    for spread, members in groups.items():
        for chosen in batched(members, AT_A_TIME, strict=False):
            batch = {i: Pixels.of(spectra[i], model.templates(spread)) for i in chosen}
            batch = {i: pixels for i, pixels in batch.items() if len(pixels) >= MIN_PIXELS}
            for i, start in zip(batch, search([*batch.values()]), strict=True):
                results[i] = report(_best(Attempt(spectra[i], model, fix or {}, batch[i], start)))
    return results


def _best(attempt: Attempt) -> Attempt:
    for step in (
        _with_true_errors,
        _at_true_resolution,
        _with_free_continuum,
        _veiled,
        _with_carbon,
    ):
        attempt = step(attempt)
    return attempt


def _with_true_errors(attempt: Attempt) -> Attempt:
    """With errors far too small, good pixels are taken for outliers."""
    for _ in range(RETRIES):
        if attempt.noise < WRONG_ERRORS:
            break
        errors = attempt.spectrum.flux_err * attempt.noise
        attempt = attempt.afresh(replace(attempt.spectrum, flux_err=errors), attempt.blur)
    return attempt


def _at_true_resolution(attempt: Attempt) -> Attempt:
    """Blurred lines are shallow, and must not pass for weak ones."""
    for _ in range(RETRIES):
        width = attempt.solution.values[WIDTH]
        if WRONG_WIDTH[0] < width < WRONG_WIDTH[1] or not attempt.has_lines:
            break
        steps = round(math.log1p(width) / 2 / LOG_BLUR_STEP)
        attempt = attempt.afresh(attempt.spectrum, attempt.blur * math.exp(steps * LOG_BLUR_STEP))
    return attempt


def _with_free_continuum(attempt: Attempt) -> Attempt:
    """Normalising takes out the Balmer jump and often the lines' wings, which say much of Teff."""
    is_wavy = attempt.quality.wide_chi2 > WAVY_CHI2 * attempt.noise**2
    is_flat = _is_flat(attempt)
    if not (is_wavy or is_flat):
        return attempt
    free = attempt.varied(terms=FLEXIBLE_TERMS)
    if not is_flat:
        return free
    tight = min(map(free.without_wings, WINGS_LOST), key=lambda each: each.solution.cost)
    loss = (tight.solution.cost - free.solution.cost) / free.noise**2
    if loss > WINGS_SEEN:
        return free
    best = tight if loss < 0 else free
    return best.varied(may_lack_wings=True)


def _is_flat(attempt: Attempt) -> bool:
    model = attempt.solution.model
    parts = model[: len(model) // FLAT_PARTS * FLAT_PARTS].reshape(FLAT_PARTS, -1)
    lowest, *_, highest = sorted(parts.max(axis=1).tolist())
    is_near_one = abs(highest * attempt.pixels.scale - 1) < FLAT_NEAR_ONE
    is_wide = attempt.pixels.across[-1] - attempt.pixels.across[0] > 1  # half the model's range
    return bool(highest < lowest * (1 + (FLAT_NEAR_ONE if is_near_one else FLAT * is_wide)))


def _with_carbon(attempt: Attempt) -> Attempt:
    """Where the usual carbon would not show, steps in its logarithm cannot find a great excess."""
    found = attempt.faint_carbon
    if found is None or found.ratio < DETECTED_SIGMA * found.error * attempt.noise:
        return attempt
    start = attempt.solution.values.copy()
    start[C_FE] = found.reference + math.log10(found.ratio)
    richer = attempt.varied(start=start)
    return richer if richer.solution.cost < attempt.solution.cost else attempt


def _veiled(attempt: Attempt) -> Attempt:
    """Extra light weakens all lines alike. A lack of metals spares Balmer's, and strong ones."""
    scale = max(attempt.quality.chi2, attempt.noise**2)
    gain, veil = attempt.solution.if_freed(VEILS)
    if not attempt.has_lines or gain < VEIL_HINT * scale or veil.sum() < LEAST_VEIL / 2:
        return attempt
    veiled = attempt.varied(is_veiled=True)
    is_better = attempt.solution.cost - veiled.solution.cost > VEIL_GAIN * scale
    return veiled if is_better and veiled.solution.values[VEILS].sum() > LEAST_VEIL else attempt
