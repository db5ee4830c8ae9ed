"""Whether something other than an FGK star describes a spectrum better.

Spectrum, fit and rivals are binned coarsely, divided by their running means, and compared by χ².
"""

import numpy as np

from fibrecat.analysis.rv import banks
from fibrecat.analysis.rv.attempt import Attempt
from fibrecat.analysis.rv.binned import Binned
from fibrecat.analysis.rv.labels import FEH, LOGG, TEFF, least_logg
from fibrecat.analysis.rv.model import LowResolutionModel
from fibrecat.analysis.rv.result import SpectralClass
from fibrecat.core.flags import Flag

# Rivals are tried only on fits that are doubtful, warm, or as weak-lined as a B star's.
USUAL_CHI2, USUAL_MISFIT = 1.4, 0.025
WARM_ABOVE, WEAK_LINED = 7000.0, {"teff": 5500.0, "feh": -1.9}
HARMLESS = int(Flag.SATURATED | Flag.BLENDED | Flag.LOW_SNR)
SUSPICIOUS = int(Flag.POOR_FIT | Flag.NO_SIGNAL | Flag.HIGH_VELOCITY | Flag.MULTIPLE_PEAKS)
# The χ² by which a rival must beat a featureless spectrum.
STELLAR_SIGNAL, REDSHIFTED_SIGNAL = 30.0, 50.0
# A kind of star that explains this share of what the fit does gets a closer look.
FINALIST_SHARE, MIXED = 0.75, 10
# The χ² by which it must then beat the fit. Hot stars far outnumber the most metal-poor ones.
USUAL_MARGIN, RARE_MARGIN, RARE_BELOW = 10.0, 0.0, -2.7
# A rival may even fit worse, by this χ² or this share of it, than a fit that is bluer than any F
# star, or has weak metal lines and either a supergiant's gravity or lines so many times too broad.
UNLIKELY_MARGIN, UNLIKELY_SHARE, BROAD = 25.0, 0.15, 1.8
COLOUR_BANDS, BLUEST = ((4000.0, 4250.0), (5100.0, 5400.0)), 1.85
# With so many redshifts to choose from, a galaxy or quasar must do clearly better than any star.
MOST_EXPLAINED = 0.95  # of a spectrum's χ², by such rough rivals
REDSHIFTED_LEAD, REDSHIFTED_MARGIN = 1.1, 15.0


def better_rival(attempt: Attempt, flags: int) -> SpectralClass | None:
    teff, feh = attempt.solution.values[TEFF], attempt.solution.values[FEH]
    quality, has_failed = attempt.quality, bool(flags & SUSPICIOUS)
    leaves_much = (
        quality.broad_chi2 > USUAL_CHI2 * attempt.noise**2 and quality.misfit > USUAL_MISFIT
    )
    is_doubtful = flags & ~HARMLESS or attempt.blur > 1 or leaves_much
    is_weak_lined = teff > WEAK_LINED["teff"] and feh < WEAK_LINED["feh"]
    if not (is_doubtful or is_weak_lined or teff > WARM_ABOVE):
        return None
    binned = Binned.of(attempt)
    gains = {
        kind: bank.gains(binned.data, binned.weight)
        for kind, bank in banks.stars(attempt.model).items()
    }
    # A failed fit owes its gain to its continuum, which follows a quasar's broad lines.
    own = binned.gain_of_lines if has_failed else binned.gain
    best = max(own, *(float(each.max()) for each in gains.values()))
    if (leaves_much or has_failed) and _is_redshifted(attempt.model, binned, best):
        return SpectralClass.EXTRAGALACTIC
    chi2 = {
        kind: binned.chi2_of_mixture(
            banks.stars(attempt.model)[kind].features[np.argsort(each)[-MIXED:]]
        )
        for kind, each in gains.items()
        if each.max() > max(FINALIST_SHARE * own, STELLAR_SIGNAL)
    }
    if chi2 and min(chi2.values()) < binned.chi2_of_fit - _margin(
        attempt, flags, binned.chi2_of_fit
    ):
        return min(chi2, key=chi2.__getitem__)
    return None


def _is_redshifted(model: LowResolutionModel, binned: Binned, stellar_gain: float) -> bool:
    needed = max(REDSHIFTED_LEAD * stellar_gain + REDSHIFTED_MARGIN, REDSHIFTED_SIGNAL)
    if needed > MOST_EXPLAINED * (binned.weight @ binned.data**2):
        return False
    return bool(banks.redshifted(model).gains(binned.data, binned.weight).max() > needed)


def _margin(attempt: Attempt, flags: int, chi2: float) -> float:
    """The χ² by which another kind of star must beat the fit: less if the fit is a rare one."""
    teff, logg, feh = attempt.solution.values[[TEFF, LOGG, FEH]]
    is_supergiant = teff > WEAK_LINED["teff"] and logg <= least_logg(teff)
    is_broad = attempt.blur > BROAD
    if _is_blue(attempt) or (feh < WEAK_LINED["feh"] and (is_supergiant or is_broad)):
        return -max(UNLIKELY_MARGIN, UNLIKELY_SHARE * chi2)
    is_usual = not flags & ~HARMLESS and feh > RARE_BELOW and attempt.blur <= 1
    return USUAL_MARGIN if is_usual else RARE_MARGIN


def _is_blue(attempt: Attempt) -> bool:
    edges = attempt.pixels.templates.position(np.array(COLOUR_BANDS))
    bands = np.searchsorted(attempt.pixels.position, edges)
    blue, red = (attempt.solution.model[first:last] for first, last in bands)
    return bool(len(blue) and len(red) and blue.mean() > BLUEST * red.mean())
