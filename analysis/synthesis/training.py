"""The stars on which the high-resolution model is trained."""

from dataclasses import replace

import numpy as np

from fibrecat.analysis.star import Star
from fibrecat.analysis.synthesis.atmospheres import AtmosphereGrid
from fibrecat.analysis.synthesis.grid import spread

RANGE = {
    "teff": (3900.0, 7500.0),
    "logg": (0.5, 5.0),
    "feh": (-4.5, 0.6),
    "vmic": (0.3, 3.5),
    "mg_fe": (-0.6, 0.9),
    "ca_fe": (-0.4, 0.7),
}
# Halton's coordinates have periods that are primes up to 13, so stars are chosen with a longer one.
KINDS = 4 * ["anywhere"] + 4 * ["halo"] + 9 * ["realistic"]
LOWEST_LOGG = {4400: 0.5, 5000: 1.1, 5600: 2.2, 6200: 3.2, 7500: 3.3}  # of most stars, by Teff
HALO_TEFF = {0.5: 4350, 2.0: 4950, 3.3: 5450, 4.0: 6300, 4.7: 6000}  # by log g
HALO_SPAN, HALO_BELOW = 900.0, -1.0  # K, and [Fe/H]
HALO_VMIC_KMS = 0.25  # above that of disc stars
VMIC_SPAN, MG_SPAN, CA_SPAN = 1.5, 0.7, 0.4  # in km/s and dex, around the usual values


def training_stars(atmospheres: AtmosphereGrid, count: int, seed: int = 0) -> list[Star]:
    """Some fill the whole range, and the rest lie where real stars do. Any prefix is even."""
    stars: list[Star] = []
    for number, unit in enumerate(
        spread(np.zeros(len(RANGE)), np.ones(len(RANGE)), 4 * count, seed)
    ):
        share = dict(zip(RANGE, unit.tolist(), strict=True))
        kind = KINDS[number % len(KINDS)]
        star = {"anywhere": _anywhere, "halo": _halo, "realistic": _realistic}[kind](share)
        # At the very edge of a grid, an interpolated atmosphere can be impossible.
        if (
            len(stars) < count
            and atmospheres.covers(star)
            and (np.diff(atmospheres.at(star).rhox) > 0).all()
        ):
            stars.append(star)
    return stars


def _between(low: float, high: float, share: float) -> float:
    return float(low + share * (high - low))


def _anywhere(share: dict[str, float]) -> Star:
    """Even in 1/Teff, because cool stars' spectra change fastest."""
    coolest, hottest = RANGE["teff"]
    teff = 1 / _between(1 / coolest, 1 / hottest, share["teff"])
    logg, feh, vmic, mg_fe, ca_fe = (_between(*RANGE[name], share[name]) for name in [*RANGE][1:])
    return Star(teff, logg, feh, vmic, mg_fe, ca_fe)


def _realistic(share: dict[str, float]) -> Star:
    """The box, squeezed into the populated part of the Kiel diagram and of the abundances."""
    teff = _anywhere(share).teff
    lowest = float(np.interp(teff, list(LOWEST_LOGG), list(LOWEST_LOGG.values())))
    logg = _between(lowest, RANGE["logg"][1], share["logg"])
    return _varied(Star.typical(teff, logg, _between(*RANGE["feh"], share["feh"] ** 0.6)), share)


def _halo(share: dict[str, float]) -> Star:
    """Around an old, metal-poor isochrone, from the tip of the giant branch to the turn-off."""
    logg = _between(RANGE["logg"][0], max(HALO_TEFF), share["logg"])
    teff = np.interp(logg, list(HALO_TEFF), list(HALO_TEFF.values())) + HALO_SPAN * (
        share["teff"] - 0.5
    )
    feh = _between(RANGE["feh"][0], HALO_BELOW, share["feh"] ** 0.8)
    usual = Star.typical(float(teff), logg, feh)
    return _varied(replace(usual, vmic=usual.vmic + HALO_VMIC_KMS), share)


def _varied(usual: Star, share: dict[str, float]) -> Star:
    vmic = max(usual.vmic + VMIC_SPAN * (share["vmic"] - 0.5), RANGE["vmic"][0])
    mg_fe = 0.8 * usual.mg_fe + MG_SPAN * (share["mg_fe"] - 0.5)
    ca_fe = 0.3 * (usual.ca_fe + mg_fe) + CA_SPAN * (share["ca_fe"] - 0.5)
    return Star(usual.teff, usual.logg, usual.feh, vmic, mg_fe, ca_fe)
