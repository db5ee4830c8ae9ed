"""The default method: velocity, Teff, log g and [Fe/H] fitted together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fibrecat.analysis.result import Measurement, barycentric
from fibrecat.analysis.rv.batch import Batch
from fibrecat.analysis.rv.flags import (
    MIN_PIXELS,
    common_flags,
    coverage_flags,
    label_flags,
    quality_flags,
)
from fibrecat.analysis.rv.model import HIGH, LOW, LineSpread, LowResolutionModel, Templates
from fibrecat.analysis.rv.quality import assess
from fibrecat.analysis.rv.result import Result
from fibrecat.analysis.rv.search import search
from fibrecat.analysis.rv.solver import CONTINUUM_TERMS, FIRST_LINEAR, VELOCITY, Solution, Solver
from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.errors import UsageError
from fibrecat.core.flags import Flag
from fibrecat.core.spectrum import Spectrum

AT_A_TIME = 64  # so that a batch's templates stay in the processor's cache
# Broad enough to matter only below S/N 10, where they keep noise from driving labels to an edge.
PRIOR_CENTRE, PRIOR_WIDTH = np.array([5400.0, 3.5, -0.5]), np.array([1500.0, 1.8, 1.2])
# What stays of the scatter at high S/N, for stars left out of the model's correction. The
# velocity's is a share of the line width.
LABEL_FLOORS, VELOCITY_FLOOR = np.array([115.0, 0.26, 0.14]), 0.027
WRONG_ERRORS = 2.0
NAMES = ("teff", "logg", "feh", "shift")


def fit_spectra(
    spectra: Sequence[Spectrum], model: LowResolutionModel, fix: Mapping[str, float] | None = None
) -> list[Result]:
    groups = defaultdict(list)
    for i, spectrum in enumerate(spectra):
        groups[LineSpread.of(spectrum)].append(i)
    results: dict[int, Result] = {}
    for spread, members in groups.items():
        for start in range(0, len(members), AT_A_TIME):
            chosen = members[start : start + AT_A_TIME]
            fitted = _fit([spectra[i] for i in chosen], model.templates(spread), fix or {})
            results.update(zip(chosen, fitted, strict=True))
    return [results[i] for i in range(len(spectra))]


def checked(fix: Mapping[str, float]) -> dict[str, float]:
    ranges = dict(zip(NAMES, zip([*LOW, -1000], [*HIGH, 1000], strict=True), strict=True))
    for name, value in fix.items():
        if name not in ranges:
            raise UsageError(f"Cannot fix {name!r}. A low-resolution fit has {', '.join(ranges)}.")
        low, high = ranges[name]
        if not low <= value <= high:
            raise UsageError(f"{name} = {value:g} is outside the model's {low:g} to {high:g}.")
    return {name: float(value) for name, value in fix.items()}


def drawn(spectrum: Spectrum, fitted: Measurement, model: LowResolutionModel) -> Floats:
    """The model that `fitted.solution` describes, on the spectrum's pixels."""
    flux = np.full(len(spectrum.wavelength), np.nan)
    templates = model.templates(LineSpread.of(spectrum))
    ones = np.ones(len(flux))
    batch = Batch.of([replace(spectrum, flux=ones, flux_err=ones)], templates)
    if fitted.solution is not None:
        values = Solver(batch, templates, PRIOR_CENTRE, PRIOR_WIDTH).evaluate(fitted.solution)
        inside = np.isin(templates.position(spectrum.wavelength).astype("f4"), batch.position)
        flux[inside] = np.where(values != 0, values, np.nan)
    return flux


def _fit(
    spectra: list[Spectrum], templates: Templates, fix: Mapping[str, float], retries: int = 3
) -> list[Result]:
    batch = Batch.of(spectra, templates)
    if not (enough := np.diff(batch.starts) >= MIN_PIXELS).all():
        rest = [spectrum for spectrum, keep in zip(spectra, enough, strict=True) if keep]
        fitted = iter(_fit(rest, templates, fix) if rest else ())
        return [next(fitted) if keep else Result(Flag.FEW_PIXELS) for keep in enough]
    start = search(batch, templates)
    solver = Solver(batch, templates, PRIOR_CENTRE, PRIOR_WIDTH)
    first = np.column_stack([start.labels, start.velocity])
    for name, value in fix.items():
        first[:, NAMES.index(name)] = solver.centre[:, NAMES.index(name)] = value
        solver.precision[NAMES.index(name)] = 1e20
    solution = solver.solve(first[:, :VELOCITY], first[:, VELOCITY])
    errors = np.sqrt(np.einsum("nii->ni", solution.covariance)[:, : VELOCITY + 1])
    width = float(np.median(templates.sigma_kms))
    floors = np.r_[LABEL_FLOORS, VELOCITY_FLOOR * width]
    is_hot = _better_as_hot_stars(spectra, batch, solution, templates)
    results = []
    for i, (spectrum, quality) in enumerate(zip(spectra, assess(batch, solution), strict=True)):
        noise = quality.noise if quality.noise > 1.1 else 1.0
        if noise > WRONG_ERRORS and retries:
            # With errors this far too small, good pixels were taken for outliers.
            rescaled = replace(spectrum, flux_err=spectrum.flux_err * noise)
            results += _fit([rescaled], templates, fix, retries - 1)
            continue
        teff, logg, feh, shift = solution.parameters[i, : VELOCITY + 1].tolist()
        teff_err, logg_err, feh_err, rv_err = np.hypot(errors[i] * noise, floors).tolist()
        rv = barycentric(shift, spectrum.barycorr)
        pixels = batch.position[batch.starts[i] : batch.starts[i + 1]]
        flags = common_flags(spectrum, shift, quality.snr / noise) | label_flags(teff, feh)
        flags |= quality_flags(quality, noise) | coverage_flags(pixels, templates)
        flags |= Flag.TOO_HOT.when(is_hot[i])
        flags |= Flag.NO_SIGNAL.when(rv_err > 0.6 * width)
        flags |= Flag.MULTIPLE_PEAKS.when(start.rival[i] < 6 * noise**2)
        flags |= Flag.NOT_CONVERGED.when(solution.unsettled[i] > 10 * max(quality.chi2, 1))
        velocity = shift, rv, rv_err, float(errors[i, VELOCITY] * noise)
        labels = teff, teff_err, logg, logg_err, feh, feh_err
        vector = solution.parameters[i].copy()
        vector[-CONTINUUM_TERMS:] *= batch.scales[i]
        result = Result(flags, *velocity, *labels, quality.chi2, vector.astype(np.float32))
        held: dict[str, Any] = {**fix, **{f"{name}_err": None for name in fix if name != "shift"}}
        if "shift" in fix:
            held |= {"rv_err": None, "rv_stat_err": None}
        results.append(replace(result, **held))
    return results


def _better_as_hot_stars(
    spectra: list[Spectrum], batch: Batch, solution: Solution, templates: Templates
) -> Mask:
    """Only fits with weak metal lines can be hot stars in disguise."""
    teff, _, feh, velocity = solution.parameters[:, : VELOCITY + 1].T
    suspect = (feh < -1.8) | (teff > 7000)
    if templates.hot is None or not suspect.any():
        return np.zeros(len(spectra), bool)
    few = Batch.of([spectra[i] for i in np.flatnonzero(suspect)], templates.hot)
    solver = Solver(few, templates.hot, PRIOR_CENTRE, PRIOR_WIDTH)
    hot = solver.solve(PRIOR_CENTRE, velocity[suspect])
    suspect[suspect] = _cost(few, hot) < _cost(batch, solution)[suspect]
    return np.asarray(suspect)


def _cost(batch: Batch, solution: Solution) -> Floats:
    """χ², with outliers capped and the patterns' prior added."""
    squares = np.minimum(solution.residual**2, 25, dtype=float)
    amplitudes = solution.parameters[:, FIRST_LINEAR:-CONTINUUM_TERMS]
    return np.asarray(np.add.reduceat(squares, batch.starts[:-1]) + (amplitudes**2).sum(axis=1))
