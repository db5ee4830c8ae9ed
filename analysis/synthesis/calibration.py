"""Astrophysical line data: log gf and damping fitted to the spectra of standard stars.

The first standard, the Sun, has fixed parameters and so sets every scale. The parameters of the
others are fitted along, so they only tune lines that are too weak in the Sun.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.optimize import least_squares
from scipy.sparse.linalg import spsolve

from fibrecat.analysis.star import Star
from fibrecat.analysis.synthesis.grid import Workshop
from fibrecat.analysis.synthesis.highres import normalised_flux, segments_of
from fibrecat.analysis.synthesis.knobs import Knobs
from fibrecat.analysis.synthesis.sme import Synthesiser
from fibrecat.analysis.uves.broadening import broaden
from fibrecat.analysis.uves.segments import Observed, Rebinner, Segments
from fibrecat.analysis.uves.velocity import Search
from fibrecat.core.arrays import Floats
from fibrecat.core.progress import say
from fibrecat.core.spectrum import Spectrum

ROUNDS, ROUNDS_PER_JACOBIAN = 6, 3
STEP_DEX = 0.1
STAR_PRIORS = {"teff": 80.0, "logg": 0.1, "feh": 0.08, "vmic": 0.2}


@dataclass(frozen=True)
class Standard:
    spectrum: Spectrum
    star: Star


def calibrate(
    workshop: Workshop, synthesiser: Synthesiser, standards: Sequence[Standard]
) -> Synthesiser:
    """Gauss-Newton steps with a robust loss and a Gaussian prior on every change."""
    if not standards:
        return synthesiser
    segments = segments_of(synthesiser)
    stars = [standard.star for standard in standards]
    knobs = Knobs.choose(synthesiser, stars, segments)
    observed = []
    models = normalised_flux(workshop, synthesiser, stars)
    for standard, model in zip(standards, models, strict=True):
        rebinner, search = Rebinner(standard.spectrum), Search(segments)
        velocity = search.correlate(search.spectrum(rebinner), search.template(model)).peak_kms
        observed.append(rebinner.observe(velocity, segments))

    star_priors = np.array(list(STAR_PRIORS.values()))
    prior = np.r_[knobs.table["prior"], np.tile(star_priors, len(stars) - 1)]
    values = np.zeros(len(prior))
    for number in range(ROUNDS):
        dex, offsets = np.split(values, [len(knobs.table)])
        moved = [stars[0], *map(_moved, stars[1:], offsets.reshape(-1, len(star_priors)))]
        models = normalised_flux(workshop, knobs.turned(dex), moved)
        if number % ROUNDS_PER_JACOBIAN == 0:
            jacobians = _jacobians(workshop, knobs, dex, moved, models)
        equations = map(partial(_linearise, segments), observed, models, jacobians)
        by_knob, by_continuum, residuals = zip(*equations, strict=True)
        design = sparse.hstack([sparse.vstack(by_knob), sparse.block_diag(by_continuum)]).tocsc()
        residual = np.concatenate(residuals)
        free = design.shape[1] - len(prior)
        precision = np.r_[prior**-2.0, np.ones(free)]
        pull = precision * np.r_[values, np.zeros(free)]
        step = spsolve(design.T @ design + sparse.diags(precision), design.T @ residual - pull)
        values += np.clip(step[: len(prior)] / prior, -1, 1) * prior
        say(f"Calibration round {number + 1}: mean χ² {np.mean(residual**2):.3f}")
    return knobs.turned(values[: len(knobs.table)])


def _moved(star: Star, offsets: Floats) -> Star:
    changes = zip(STAR_PRIORS, offsets, strict=True)
    return replace(star, **{name: getattr(star, name) + float(by) for name, by in changes})


def _jacobians(
    workshop: Workshop, knobs: Knobs, dex: Floats, stars: list[Star], models: Floats
) -> list[sparse.csc_array]:
    """For each standard, the unbroadened flux's derivatives by the knobs and stellar parameters."""
    table = knobs.table
    colours = table["colour"].to_numpy(int)
    trials = [knobs.turned(dex + STEP_DEX * (colours == c)) for c in range(colours.max() + 1)]
    workshop.prepare([(trial, stars) for trial in trials])
    responses = np.array([normalised_flux(workshop, t, stars) - models for t in trials]) / STEP_DEX
    rows = np.concatenate([np.arange(*span) for span in table[["start", "stop"]].to_numpy()])
    columns = np.repeat(np.arange(len(table)), table["stop"] - table["start"])
    steps = np.array(list(STAR_PRIORS.values()))
    jacobians = []
    for i, (star, model) in enumerate(zip(stars, models, strict=True)):
        values = responses[colours[columns], i, rows]
        by_line = sparse.csc_array((values, (rows, columns)), shape=(len(model), len(table)))
        by_star = np.zeros((len(stars) - 1, len(steps), len(model)))
        if i:
            nearby = [_moved(star, step) for step in np.diag(steps)]
            by_star[i - 1] = normalised_flux(workshop, knobs.turned(dex), nearby) - model
        by_star = (by_star / steps[:, None]).reshape(-1, len(model))
        jacobians.append(sparse.hstack([by_line, sparse.csc_array(by_star.T)]))
    return jacobians


def _linearise(
    segments: Segments, observed: Observed, model: Floats, jacobian: sparse.csc_array
) -> tuple[sparse.csc_array, sparse.csc_array, Floats]:
    """Weighted derivatives by the knobs and by the continuum, and weighted residuals."""
    usable = (observed.ivar > 0) & (segments.margin_kms > 10)
    # One-dimensional LTE fails in the cores of strong lines.
    sigma = 0.004 + 0.01 * (1 - model) + 0.25 * np.clip(0.5 - model, 0, None)

    def residuals(widths: Floats) -> Floats:
        broad = broaden(model, widths[0], widths[1], 1.6, widths[2])
        weight = usable / sigma**2
        for _ in range(3):
            continuum = segments.straight_lines(observed.flux, broad, weight)
            misfit = usable * (observed.flux / np.maximum(continuum, 0.1) - broad) / sigma
            weight = usable / sigma**2 / (1 + (misfit / 2) ** 2)
        return np.asarray(misfit)

    widths = least_squares(residuals, [2.5, 3.0, 0.1], loss="cauchy", diff_step=0.02, max_nfev=15).x
    misfit = residuals(widths)
    robust = usable / np.sqrt(1 + (misfit / 3) ** 2)
    weights = sparse.diags(robust / sigma)

    size, lags = len(model), np.arange(-10, 11)
    sharp_line = 1.0 - (np.arange(64) == 32)
    kernel = 1 - broaden(sharp_line, widths[0], widths[1], 1.6, widths[2])[32 - lags]
    blur = sparse.diags(kernel, lags, shape=(size, size))
    segment = segments.spread(np.arange(len(segments)))
    member = sparse.csc_array((blur @ model, (np.arange(size), segment)))
    continuum = sparse.hstack([member, sparse.diags(segments.position) @ member])
    return weights @ blur @ jacobian, weights @ continuum, misfit * robust
