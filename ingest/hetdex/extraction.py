"""Optimal extraction (Horne 1986), extended to solve for a star and its neighbours together."""

from dataclasses import dataclass

import numpy as np

from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.spectrum import quick_median
from fibrecat.ingest.hetdex.shot import Light

SUSPECT_SIGMA, COSMIC_RAY_SIGMA = 3.0, 4.7
PROFILE_TOLERANCE = 0.15  # how far a fibre may stray from the profile before it is suspected
MAX_HITS = 3  # at one wavelength
BLOCK = 14  # pixels over which a star's level is a median, and so free of cosmic rays


@dataclass(frozen=True)
class Extracted:
    """`flux` has a row for each star. `error` and `coverage` are the first star's."""

    flux: Floats
    error: Floats
    coverage: Floats


def optimal_extraction(flux: Floats, ivar: Floats, share: Floats) -> tuple[Floats, Floats]:
    """Weighted least squares at each wavelength: fluxes (star, pixel) and their covariance.

    `share` is (star, fibre, pixel). With one star this is Horne's estimator.
    """
    weighted = share * ivar
    signal = np.einsum("sfw,fw->sw", weighted, flux)
    information = np.einsum("sfw,tfw->stw", weighted, share).astype(float)
    # A trace of damping keeps a neighbour that lights no good fibre from breaking the solution.
    diagonal = np.arange(len(share))
    information[diagonal, diagonal] += 1e-7 * information[0, 0] + 1e-30
    covariance = _inverse(information)
    return np.einsum("stw,tw->sw", covariance, signal).astype("f4"), covariance.astype("f4")


def _inverse(matrices: Floats) -> Floats:
    """Of positive definite (row, column, pixel), in place, by Gauss-Jordan elimination."""
    for k in range(len(matrices)):
        reciprocal, column = 1 / matrices[k, k], matrices[:, k].copy()
        matrices[:, k] = 0
        matrices[k, k], column[k] = 1, 0
        matrices[k] *= reciprocal
        matrices -= column[:, None] * matrices[k]
    return matrices


def extract(light: Light, share: Floats, aperture: Mask, reject_cosmic_rays: bool) -> Extracted:
    """The first star in `share` is the target, and `aperture` marks its own fibres."""
    ivar = light.ivar.copy()
    flux, covariance = optimal_extraction(light.flux, ivar, share)
    if reject_cosmic_rays:
        _reject(light.flux, ivar, share, flux, covariance)
    coverage = np.einsum("fw,fw->w", share[0, aperture], ivar[aperture] > 0)
    flux[0, coverage < 1e-3] = np.nan
    return Extracted(flux, np.sqrt(covariance[0, 0]) + 0 * flux[0], coverage)


def _reject(data: Floats, ivar: Floats, share: Floats, flux: Floats, covariance: Floats) -> None:
    """Drop, one at a time, the pixel that most exceeds what the other fibres predict for it."""
    level = quick_median(flux.reshape(len(flux), -1, BLOCK))
    residual = data - np.einsum("sfw,sw->fw", share, flux)
    # A hit on the brightest fibre shows mostly as a deficit in the others.
    chi2 = residual**2 * ivar
    pixels = np.flatnonzero(chi2.max(axis=0) > SUSPECT_SIGMA**2)
    expected = np.einsum("sfw,sw->fw", share[..., pixels], level[:, pixels // BLOCK])
    slack = (PROFILE_TOLERANCE * expected) ** 2
    hit = (chi2[:, pixels] > SUSPECT_SIGMA**2 * (1 + slack * ivar[:, pixels])).any(axis=0)
    pixels, slack = pixels[hit], slack[:, hit]
    for _ in range(MAX_HITS):
        near, weight = share[..., pixels], ivar[:, pixels]
        residual = data[:, pixels] - np.einsum("sfw,sw->fw", near, flux[:, pixels])
        leverage = np.einsum("sfw,stw,tfw->fw", near, covariance[..., pixels], near) * weight
        free = np.maximum(1 - leverage, 1e-3)
        excess = residual * np.sqrt(weight / free / (1 + slack * weight * free))
        hit = excess.max(axis=0, initial=0) > COSMIC_RAY_SIGMA
        if not hit.any():
            return
        pixels, slack = pixels[hit], slack[:, hit]
        ivar[excess[:, hit].argmax(axis=0), pixels] = 0
        solved = optimal_extraction(data[:, pixels], ivar[:, pixels], share[..., pixels])
        flux[:, pixels], covariance[..., pixels] = solved
