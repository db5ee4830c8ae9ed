"""Air or vacuum, as a high-resolution spectrum itself shows it.

The two differ by 83 km/s. Each sign gives log odds for vacuum, and the signs are added.
"""

import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Frame, Medium, quick_median
from fibrecat.core.wavelengths import C_KMS, FWHM_PER_SIGMA, vacuum_to_air
from fibrecat.ingest.readers.lines import OXYGEN_LINES, STELLAR_LINES

# Where there is no custom, most optical spectra are in air.
PRIOR_ODDS = {Medium.VACUUM: 4.0, Medium.AIR: -4.0, None: -1.0}
OXYGEN_ODDS, DECISIVE_ODDS = 5.0, 3.0
VACUUM_KMS = 83.0
# How far from rest the air's own lines can lie: the instrument's drift, and the Earth's orbit.
DRIFT_KMS, ORBIT_KMS = 6.0, 30.5
OXYGEN_STEP_KMS, OXYGEN_FLANK = 1.5, 6  # a line is compared with the flux this many steps away
FASTEST_KMS, STELLAR_STEP_KMS = 700.0, 3.0
SIGNIFICANT = 7.0  # σ, for the mean of many lines
CALIBRATION_KMS = 0.2  # how well a spectrograph's blue and red ends agree
FEWEST_LINES = 10


def settle_medium(
    wavelength: Floats, flux: Floats, frame: Frame, custom: Medium | None
) -> Medium | None:
    """The medium of these good pixels, if it is clear. `custom` is that of their instrument."""
    prior = PRIOR_ODDS[custom]
    evidence = 0.0 if frame is Frame.UNKNOWN else _oxygen_odds(wavelength, flux, frame)
    if custom is None or evidence * prior <= 0:
        evidence += _tilt_odds(wavelength, flux)
    if custom and evidence * np.sign(prior) > -DECISIVE_ODDS:
        return custom
    if abs(odds := prior + evidence) < DECISIVE_ODDS:
        return None
    return Medium.VACUUM if odds > 0 else Medium.AIR


def stellar_velocity(wavelength: Floats, flux: Floats) -> float | None:
    """The shift of the star's lines in km/s, to a few km/s, taking the wavelengths for air."""
    found = _mean_line(wavelength, flux)
    return found and found[0]


def _sampled(wavelength: Floats, flux: Floats, lines: Floats, velocities: Floats) -> Floats:
    return np.asarray(np.interp(lines[:, None] * (1 + velocities / C_KMS), wavelength, flux))


def _covered(wavelength: Floats, lines: Floats, reach_kms: float) -> Floats:
    """The lines that have pixels on both sides, near and far."""
    edges = lines[:, None] * (1 + np.array([-1, -0.5, 0, 0.5, 1]) * reach_kms / C_KMS)
    return np.asarray(lines[(np.diff(np.searchsorted(wavelength, edges)) > 0).all(axis=1)])


def _peak(depth: Floats) -> int | None:
    level = quick_median(depth)
    scatter = 1.4826 * quick_median(np.abs(depth - level))
    return int(depth.argmax()) if depth.max() - level > SIGNIFICANT * scatter > 0 else None


def _oxygen_odds(wavelength: Floats, flux: Floats, frame: Frame) -> float:
    """The O₂ γ band is at rest at the telescope, so in vacuum it seems to recede."""
    velocities = np.arange(-250, 250, OXYGEN_STEP_KMS)
    if len(lines := _covered(wavelength, OXYGEN_LINES, 250)) < FEWEST_LINES:
        return 0.0
    sampled, n = _sampled(wavelength, flux, lines, velocities), OXYGEN_FLANK
    flanks = (sampled[:, : -2 * n] + sampled[:, 2 * n :]) / 2
    depth = quick_median((1 - sampled[:, n:-n] / np.where(flanks > 0, flanks, np.inf)).T)
    if (peak := _peak(depth)) is None:
        return 0.0
    velocity = velocities[n + peak]
    reach = DRIFT_KMS + (0 if frame is Frame.TOPOCENTRIC else ORBIT_KMS)
    in_air, in_vacuum = abs(velocity) < reach, abs(velocity - VACUUM_KMS) < reach
    return OXYGEN_ODDS * (int(in_vacuum) - int(in_air))


def _mean_line(wavelength: Floats, flux: Floats) -> tuple[float, float] | None:
    """The velocity and σ, in km/s, of the mean of the star's lines."""
    if len(lines := _covered(wavelength, STELLAR_LINES, FASTEST_KMS / 2)) < FEWEST_LINES / 2:
        return None
    velocities = np.arange(-FASTEST_KMS, FASTEST_KMS, STELLAR_STEP_KMS)
    sampled = _sampled(wavelength, flux, lines, velocities)
    levels = np.abs(sampled).mean(axis=1, keepdims=True)
    depth = 1 - (sampled / levels).clip(0, 1.3).mean(axis=0)
    if (peak := _peak(depth)) is None:
        return None
    near = np.abs(velocities - velocities[peak]) < 90
    fwhm = STELLAR_STEP_KMS * (depth[near] > (depth[peak] + np.median(depth)) / 2).sum()
    return float(velocities[peak]), max(float(fwhm) / FWHM_PER_SIGMA, STELLAR_STEP_KMS)


def _line_velocities(wavelength: Floats, flux: Floats) -> tuple[Floats, Floats, Floats]:
    """The lines that are seen, the velocity of each, and a weight that grows with its depth."""
    if (found := _mean_line(wavelength, flux)) is None:
        return np.empty(0), np.empty(0), np.empty(0)
    start, width = found
    lines = _covered(wavelength, STELLAR_LINES, FASTEST_KMS / 2)
    x = np.linspace(-3, 3, 25)
    first, second = x * np.exp(-(x**2) / 2), (x**2 - 1) * np.exp(-(x**2) / 2)
    velocities = np.full(len(lines), start)
    for _ in range(3):  # Newton's steps to the minimum of the smoothed flux
        sampled = _sampled(wavelength, flux, lines, velocities[:, None] + width * x)
        sampled /= np.abs(sampled).mean(axis=1, keepdims=True)
        curvature = np.maximum(sampled @ (second - second.mean()), 1e-3)
        velocities -= width * np.clip(sampled @ first / curvature, -0.7, 0.7)
    typical = np.median(curvature)
    seen = (curvature > 0.2 * typical) & (np.abs(velocities - np.median(velocities)) < 3)
    return lines[seen], velocities[seen], np.minimum(curvature[seen], typical)


def _tilt_odds(wavelength: Floats, flux: Floats) -> float:
    """Air's refraction falls by 1 km/s from 4800 to 6800 Å, and in vacuum so do the lines."""
    lines, velocities, weights = _line_velocities(wavelength, flux)
    if len(lines) < FEWEST_LINES:
        return 0.0
    refraction = (lines / vacuum_to_air(lines) - 1) * C_KMS - VACUUM_KMS
    trust = np.ones(len(lines))
    for _ in range(4):
        fitted, covariance = np.polyfit(refraction, velocities, 1, w=weights * trust, cov=True)
        misfit = np.abs(velocities - np.polyval(fitted, refraction)) * weights
        trust = (1 + (misfit / (3 * np.median(misfit) + 1e-9)) ** 2) ** -0.5
    slope = fitted[0]  # 0 in air and 1 in vacuum
    # Blends move lines together, so the formal error is doubled.
    variance = 4 * covariance[0, 0] + (CALIBRATION_KMS / np.ptp(refraction)) ** 2
    if min(slope**2, (slope - 1) ** 2) > 9 * variance:
        return 0.0
    return float((2 * slope - 1) / (2 * variance))
