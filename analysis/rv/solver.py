"""Robust weighted least squares for many spectra at once.

The model is a smooth continuum times exp(template + patterns), shifted and slightly blurred.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import njit

from fibrecat.analysis.rv.batch import Batch
from fibrecat.analysis.rv.model import HIGH, LOW, Templates
from fibrecat.core.arrays import Floats, Ints

# Parameters: three labels, velocity in km/s, relative change of the line-spread variance, extra
# velocity in the blue, then the patterns' amplitudes and the continuum's coefficients.
LABELS, VELOCITY, WIDTH, BLUE, FIRST_LINEAR = slice(0, 3), 3, 4, 5, 6
CONTINUUM_TERMS = 12
OUTLIER_SIGMA = 3.5
WIDTH_PRIOR = 0.15
# Arc lines are sparse in the blue, where wavelength scales stray by this share of a line's width.
BLUE_PRIOR, BLUE_RAMP = 0.07, (4100.0, 4700.0)
LARGEST_STEP = np.array([500.0, 1.0, 0.6, 100.0, 0.3, 100.0])
# Extra model error in the first rounds, so that a rough start does not look like outliers.
SLACK = (0.06, 0.015)
MAX_ROUNDS = 16
CONVERGED = 0.6  # the χ² that the last step may gain


@dataclass(frozen=True)
class Solution:
    """`residual` is in standard deviations, and like `model` it follows the batch's pixels.

    `unsettled` is the χ² that the last step gained.
    """

    parameters: Floats
    covariance: Floats
    unsettled: Floats
    model: Floats
    residual: Floats


@dataclass(frozen=True)
class _Tables:
    """`terms` are patterns and continuum by pixel. `notes` are the model's variance, half the
    line-spread variance in pixels, and the blue ramp. `basis` ends with the patterns and mean."""

    terms: Floats
    notes: Floats
    basis: Floats


@cache
def _tables(templates: Templates) -> _Tables:
    x = np.linspace(-1, 1, len(templates.wavelength))
    continuum = np.polynomial.legendre.legvander(x, CONTINUUM_TERMS - 1)
    ramp = np.interp(templates.wavelength, BLUE_RAMP, [1, 0])
    notes = [templates.error**2, (templates.sigma_kms / templates.step_kms) ** 2 / 2, ramp]
    return _Tables(
        np.ascontiguousarray(np.hstack([templates.patterns.T, continuum]), np.float32),
        np.ascontiguousarray(np.transpose(notes), np.float32),
        np.vstack([templates.emulator.basis, templates.patterns, templates.emulator.mean]),
    )


@njit(cache=True, fastmath=True, error_model="numpy")
def _normal_equations(
    spans: Ints,
    pixels: tuple[Floats, Floats, Floats],
    shapes: Floats,
    parameters: Floats,
    grid: tuple[Floats, Floats],
    slack: np.float32,
    out: tuple[Floats, Floats, Floats],
) -> None:
    """For each spectrum, the products of its weighted derivatives and, last, its residuals."""
    position, flux, variance = pixels
    terms, notes = grid
    products, model, residual = out
    size, half, last = parameters.shape[1], np.float32(0.5), shapes.shape[2] - 2
    patterns, cutoff = size - FIRST_LINEAR - CONTINUUM_TERMS, np.float32(OUTLIER_SIGMA)
    for i in range(len(spans)):
        start, stop = spans[i, 0], spans[i, 1]
        shape, values = shapes[i], parameters[i]
        smooth = values[FIRST_LINEAR:].copy()
        smooth[:patterns] = 0
        continuum = terms @ smooth
        rows = np.empty((stop - start, size + 1), np.float32)
        for p in range(np.uint64(start), np.uint64(stop)):
            ramp = notes[min(np.uint64(position[p]), np.uint64(last)), 2]
            place = position[p] - values[VELOCITY] - values[BLUE] * ramp
            inside = np.float32(1 < place < last)
            j = np.uint64(min(max(place + half, np.float32(1)), np.float32(last)))
            t, one = (place - np.float32(j)) * inside, np.uint64(1)
            left, middle, right = shape[0, j - one], shape[0, j], shape[0, j + one]
            slope, curve = (right - left) * half, (right - middle) - (middle - left)
            blur = notes[j, 1] * (curve + slope * slope)
            lines = np.exp(middle + t * (slope + t * curve * half) + values[WIDTH] * blur) * inside
            model[p] = value = lines * continuum[j]
            weight = inside / np.sqrt(variance[p] + (notes[j, 0] + slack * slack) * value * value)
            residual[p] = miss = (flux[p] - value) * weight
            if abs(miss) > cutoff:
                weight *= cutoff * cutoff / (miss * miss)
            row, scale = p - np.uint64(start), value * weight
            for k in range(3):
                rows[row, k] = scale * shape[k + 1, j]
            rows[row, VELOCITY] = -scale * (slope + t * curve)
            rows[row, WIDTH] = scale * blur
            rows[row, BLUE] = rows[row, VELOCITY] * ramp
            for k in range(np.uint64(patterns)):
                rows[row, np.uint64(FIRST_LINEAR) + k] = terms[j, k] * scale
            for k in range(np.uint64(patterns), np.uint64(patterns + CONTINUUM_TERMS)):
                rows[row, np.uint64(FIRST_LINEAR) + k] = terms[j, k] * lines * weight
            rows[row, size] = (flux[p] - value) * weight
        products[i] = rows.T @ rows


class Solver:
    """Gauss-Newton with Gaussian priors: `centre` and `width` are those of the labels."""

    def __init__(self, batch: Batch, templates: Templates, centre: Floats, width: Floats) -> None:
        self.batch, self.templates = batch, templates
        patterns = len(templates.patterns)
        self.size = FIRST_LINEAR + patterns + CONTINUUM_TERMS
        self.smooth = slice(self.size - CONTINUUM_TERMS, self.size)
        self.centre = np.zeros((len(batch), self.size))
        self.centre[:, LABELS] = centre
        blue = BLUE_PRIOR * np.median(templates.sigma_kms)
        priors = np.r_[width, 600, WIDTH_PRIOR, blue, [1] * patterns, [30] * CONTINUUM_TERMS]
        self.precision = priors**-2.0
        self.spans = np.column_stack([batch.starts[:-1], batch.starts[1:]])
        self.model, self.residual = np.zeros((2, len(batch.flux)), np.float32)

    def solve(self, labels: Floats, velocity: Floats) -> Solution:
        everyone = np.arange(len(self.batch))
        parameters = np.zeros((len(everyone), self.size))
        parameters[:, LABELS], parameters[:, VELOCITY] = labels, velocity
        self._fit_continuum(parameters)
        information = np.zeros((len(everyone), self.size, self.size))
        previous, active = np.zeros_like(parameters), everyone
        pace, unsettled = np.ones((2, len(everyone)))
        for slack in (*SLACK, *[0.0] * (MAX_ROUNDS - len(SLACK))):
            here = parameters[active]
            matrix, gradient = self._equations(active, here, slack)
            gradient -= self.precision * (here - self.centre[active])
            information[active] = matrix
            step = self._bounded_step(here, matrix, gradient)
            gain = (step * gradient).sum(axis=1)
            swings_back = (previous[active] * gradient).sum(axis=1) < -0.5 * gain
            pace[active] *= np.where(swings_back, 0.6, 1)
            previous[active] = step = step * pace[active, None]
            parameters[active] += step
            parameters[:, LABELS] = parameters[:, LABELS].clip(LOW, HIGH)
            parameters[:, WIDTH] = parameters[:, WIDTH].clip(-0.7, 1.5)
            unsettled[active] = gain * pace[active]
            if not slack and not len(active := active[unsettled[active] > CONVERGED]):
                break
        covariance = np.linalg.inv(information)
        return Solution(parameters, covariance, unsettled, self.model, self.residual)

    def evaluate(self, parameters: Floats) -> Floats:
        """The first spectrum's model."""
        self._equations(np.arange(1), np.array([parameters], float), 0.0)
        return np.asarray(self.model)

    def _shapes(self, parameters: Floats) -> Floats:
        """Each spectrum's log template, and its derivatives by the labels."""
        basis = _tables(self.templates).basis
        coefficients = self.templates.emulator.coefficients(parameters[:, LABELS])
        rest = np.zeros((len(parameters), 4, len(basis) - coefficients.shape[2]), np.float32)
        rest[:, 0, :-1], rest[:, 0, -1] = parameters[:, FIRST_LINEAR : self.smooth.start], 1
        # One product for each spectrum, so that rounding does not depend on the batch.
        return np.asarray(np.concatenate([coefficients, rest], axis=2) @ basis)

    def _equations(self, rows: Ints, parameters: Floats, slack: float) -> tuple[Floats, Floats]:
        batch, tables = self.batch, _tables(self.templates)
        units = np.ones(self.size)
        units[[VELOCITY, BLUE]] = 1 / self.templates.step_kms
        products = np.empty((len(rows), self.size + 1, self.size + 1))
        _normal_equations(
            self.spans[rows],
            (batch.position, batch.flux, batch.variance),
            self._shapes(parameters),
            (parameters * units).astype(np.float32),
            (tables.terms, tables.notes),
            np.float32(slack),
            (products, self.model, self.residual),
        )
        matrix = products[:, :-1, :-1] * np.outer(units, units)
        # Single precision can leave a nearly singular matrix indefinite.
        np.einsum("nii->ni", matrix)[...] *= 1 + 1e-5
        return matrix + np.diag(self.precision), products[:, :-1, -1] * units

    def _fit_continuum(self, parameters: Floats) -> None:
        parameters[:, self.smooth.start] = 1
        matrix, gradient = self._equations(np.arange(len(parameters)), parameters, slack=1.0)
        step = np.linalg.solve(matrix[:, self.smooth, self.smooth], gradient[:, self.smooth, None])
        parameters[:, self.smooth] += step[..., 0]

    def _bounded_step(self, here: Floats, matrix: Floats, gradient: Floats) -> Floats:
        """Labels that press against the edge of the grid stay there, and the rest move on."""
        labels, push = here[:, LABELS], gradient[:, LABELS]
        stuck = ((labels <= LOW) & (push < 0)) | ((labels >= HIGH) & (push > 0))
        held = matrix.copy()
        np.einsum("nii->ni", held)[:, LABELS] *= np.where(stuck, 1e9, 1)
        step = np.linalg.solve(held, gradient[..., None])[..., 0]
        excess = np.abs(step[:, :FIRST_LINEAR] / LARGEST_STEP).max(axis=1)
        return np.asarray(step / np.maximum(excess, 1)[:, None])
