"""The labels of a library's stars, as the literature and the spectra give them together."""

import numpy as np

from fibrecat.analysis.emulator import covariance
from fibrecat.analysis.rv.labels import C_FE, FEH, LABELS
from fibrecat.analysis.rv.parameters import PRIORS, UNVEILED, held
from fibrecat.analysis.rv.pixels import Pixels
from fibrecat.analysis.rv.solver import solve
from fibrecat.analysis.rv.templates import Templates
from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Spectrum

SCALES = np.array([0.2, 2.5, 1.3])  # over which the correction varies: in 5000 K/Teff, log g, dex
BLENDED_FEH = (-1.3, -0.3)  # over this range, metal lines come to crowd the carbon bands
TREND_NOISE = 0.12  # variance of one precise label, against that of a trend in the labels
AS_OBSERVED = UNVEILED + held({"blue_shift": 0.0, "interstellar": 0.0})
CLIP_SIGMA = 4


def alike(first: Floats, second: Floats) -> Floats:
    """The library's abundances span too little to teach more than the syntheses know of them."""
    return covariance(first[:, : len(SCALES)], second[:, : len(SCALES)], SCALES)


def carbon_from_bands(templates: Templates, spectra: list[Spectrum], known: Floats) -> Floats:
    """From the bands themselves. Published values are so mixed that they give only a zero point.

    Metal-poor stars need none: their published values come from the same bands and physics.
    """
    found = []
    for spectrum, star in zip(spectra, known, strict=True):
        others = {name: value for name, value in zip(LABELS, star, strict=True) if name != "c_fe"}
        found.append(
            solve(Pixels.of(spectrum, templates), star, held(others) + AS_OBSERVED).values[C_FE]
        )
    offset = np.median(found - known[:, C_FE])
    return np.asarray(found - np.interp(known[:, FEH], BLENDED_FEH, [0, offset]))


def refined_labels(
    templates: Templates, spectra: list[Spectrum], known: Floats, errors: Floats
) -> Floats:
    """Labels from the spectra and the literature together, on the literature's scale."""
    changes = np.zeros_like(known)
    for i, spectrum in enumerate(spectra):
        priors = tuple(
            (name, PRIORS[name]._replace(centre=value, width=error))
            for name, value, error in zip(LABELS, known[i], errors[i], strict=True)
        )
        solution = solve(Pixels.of(spectrum, templates), known[i], priors + AS_OBSERVED)
        changes[i] = solution.values[: len(LABELS)] - known[i]
    return known + changes - _trend(changes, known, errors, at=known)


def _trend(differences: Floats, known: Floats, errors: Floats, at: Floats) -> Floats:
    """The part of differences from the `known` labels that is smooth in them."""
    among, towards = alike(known, known), alike(at, known)
    trends = []
    for difference, error in zip(differences.T, errors.T, strict=True):
        noise = np.diag(TREND_NOISE * (error / error.min()) ** 2)
        trends.append(
            towards
            @ np.linalg.solve(
                among + noise, difference.clip(-CLIP_SIGMA * error, CLIP_SIGMA * error)
            )
        )
    return np.transpose(trends)


def remaining_bias(
    templates: Templates, spectra: list[Spectrum], known: Floats, errors: Floats, at: Floats
) -> Floats:
    """What free fits of the library miss on average, for stars with the labels `at`."""
    pairs = zip(spectra, known, strict=True)
    fits = [solve(Pixels.of(spectrum, templates), star, AS_OBSERVED) for spectrum, star in pairs]
    misses = np.array([fit.values[: len(LABELS)] for fit in fits]) - known
    return _trend(misses, known, errors, at)
