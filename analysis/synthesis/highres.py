"""The syntheses behind the high-resolution model."""

import numpy as np
import pandas as pd

from fibrecat.analysis.star import SUN, Star, microturbulence
from fibrecat.analysis.synthesis.atmospheres import AtmosphereGrid
from fibrecat.analysis.synthesis.grid import Workshop, smoothed, spread
from fibrecat.analysis.synthesis.sme import Synthesiser
from fibrecat.analysis.uves.model import HIGH, LOW
from fibrecat.analysis.uves.segments import SIGMA_KMS, STEP_KMS, Segments
from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.wavelengths import C_KMS, velocity_grid

OVERSAMPLING = 2
LINE_RICH = (Star(4000, 1.2, 0.3, 2.0), Star(4200, 4.7, 0.3, 1.0), Star(6000, 2.0, 0.5, 2.0), SUN)


def make_synthesiser(
    atmospheres: AtmosphereGrid, lines: pd.DataFrame, masks: pd.DataFrame
) -> Synthesiser:
    """Over segments that hold each line mask, with room for the continuum on both sides."""
    grid = velocity_grid(masks["wlcent"].min() - 30, masks["wlcent"].max() + 30, STEP_KMS)
    half = masks["half_width"] + np.minimum(0.65 + masks["half_width"], 2.0)
    inside = (np.abs(grid[:, None] - masks["wlcent"].to_numpy()) < half.to_numpy()).any(axis=1)
    finer = np.exp(np.arange(OVERSAMPLING) * STEP_KMS / OVERSAMPLING / C_KMS)
    pieces = [np.outer(grid[inside][s], finer).ravel() for s in Segments(grid[inside]).slices()]
    return Synthesiser(atmospheres, lines, pieces, 1e-3).pruned(LINE_RICH, threshold=0.02)


def segments_of(synthesiser: Synthesiser) -> Segments:
    return Segments(np.concatenate(synthesiser.pieces)[::OVERSAMPLING])


def low_excitation(synthesiser: Synthesiser) -> Mask:
    """The pixels of Fe I lines from below 2 eV that are strong enough to show in halo stars."""
    lines = synthesiser.lines.query("species == 'Fe 1' and excit < 2 and gflog - excit > -5.8")
    return segments_of(synthesiser).near(lines["wlcent"].to_numpy(), 0.3)


def on_segments(normalised: Floats, synthesiser: Synthesiser) -> Floats:
    """Blur and resample each piece on its own, so that none leaks into the next."""
    ends = np.cumsum([len(piece) for piece in synthesiser.pieces])
    parts = zip(np.split(normalised, ends[:-1], axis=-1), synthesiser.pieces, strict=True)
    return np.concatenate([smoothed(*part, SIGMA_KMS, OVERSAMPLING) for part in parts], axis=-1)


def normalised_flux(workshop: Workshop, synthesiser: Synthesiser, stars: list[Star]) -> Floats:
    flux, continuum = workshop.synthesise(synthesiser, stars)
    return on_segments(flux / continuum, synthesiser)


def training_stars(atmospheres: AtmosphereGrid, count: int, seed: int = 0) -> list[Star]:
    """A quarter fill the whole range. The rest lie where real stars do."""
    stars = []
    low, high = np.r_[1 / LOW[0], LOW[1:]], np.r_[1 / HIGH[0], HIGH[1:]]
    for number, point in enumerate(spread(low, high, 4 * count, seed)):
        star = Star(1 / point[0], *point[1:])
        # Halton's coordinates have periods that are primes up to 13, so choose with a longer one.
        if number % 17 >= 4:
            star = _realistic(star)
        if atmospheres.covers(star):
            stars.append(star)
    return stars[:count]


def _realistic(star: Star) -> Star:
    """Squeeze the box into the populated part of the Kiel diagram and of the abundances."""
    _, logg, feh, vmic, mg, ca = (np.array(star.labels) - LOW) / (HIGH - LOW)
    lowest_logg = np.interp(star.teff, [4400, 5000, 5600, 6200, 7500], [0.5, 1.2, 2.3, 3.2, 3.3])
    logg = lowest_logg + logg * (HIGH[1] - lowest_logg)
    usual = Star.typical(star.teff, logg, LOW[2] + feh**0.65 * (HIGH[2] - LOW[2]))
    alpha = usual.alpha_fe + 0.5 * (mg - 0.45)
    vmic = max((usual.vmic + microturbulence(star.teff, logg)) / 2 + 1.5 * (vmic - 0.5), LOW[3])
    return Star(star.teff, logg, usual.feh, vmic, alpha, 0.8 * alpha + 0.4 * (ca - 0.5))
