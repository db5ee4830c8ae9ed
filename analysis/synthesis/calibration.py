"""Astrophysical line data: log gf, damping and wavelengths fitted to the spectra of standard stars.

The first standard, the Sun, is held fixed and so sets every scale. The parameters and abundances
of the others are fitted along, so they tell lines apart that the Sun blends or shows too weakly.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.optimize import least_squares
from scipy.sparse.linalg import spsolve

from fibrecat.analysis.star import Star
from fibrecat.analysis.synthesis.formation import Field, Formation
from fibrecat.analysis.synthesis.knobs import Knobs
from fibrecat.analysis.synthesis.layout import OVERSAMPLING, Layout
from fibrecat.analysis.uves.broadening import broaden
from fibrecat.analysis.uves.continuum import straight_lines
from fibrecat.analysis.uves.rebinning import Observed, Rebinner
from fibrecat.analysis.uves.velocity import Search
from fibrecat.core.arrays import Floats
from fibrecat.core.progress import say
from fibrecat.core.spectrum import Spectrum

ROUNDS = 6
STAR_PRIORS = {"teff": 80.0, "logg": 0.1, "feh": 0.1, "vmic": 0.2}
ABUNDANCE_PRIOR = 0.25  # dex
# A pixel's error: a floor, a share of its depth, and more in strong cores, where 1D LTE fails.
FLOOR, PER_DEPTH, PER_CORE, CORE_BELOW = 0.004, 0.01, 0.25, 0.5
OTHERS_ERROR = 3.0  # how much less the other standards are trusted than the Sun
EDGE_KMS, BALMER_SHARE = 12.0, 0.75  # left out: the ends of segments, and so much of Balmer masks
OUTLIER = 3.0
VSINI_KMS = 1.6  # the Sun's; another star's rotation goes into its other broadening
FIRST_MOTIONS_KMS = {"instrument": 2.5, "vmac": 3.0, "shift": 0.1}
KERNEL_LAGS = np.arange(-10, 11)


@dataclass(frozen=True)
class Standard:
    spectrum: Spectrum
    star: Star


def calibrate(formation: Formation, standards: Sequence[Standard]) -> Formation:
    """Gauss-Newton steps with a robust loss and a Gaussian prior on every change."""
    if not standards:
        return formation
    knobs = Knobs.choose(formation, [formation.gas(standard.star) for standard in standards])
    elements = sorted({_carrier(name) for name in knobs.table["species"]} - {"Fe"})
    own_priors = np.r_[list(STAR_PRIORS.values()), np.full(len(elements), ABUNDANCE_PRIOR)]
    prior = np.r_[knobs.table["prior"], np.tile(own_priors, len(standards))]
    values = np.zeros(len(prior))
    for number in range(ROUNDS):
        turns, offsets = np.split(values, [len(knobs.table)])
        turned, equations = knobs.turned(turns), []
        for i, (standard, own) in enumerate(
            zip(standards, offsets.reshape(len(standards), -1), strict=True)
        ):
            equations.append(
                _Trial(knobs, turned, elements, standard, own).equations(is_sun=i == 0)
            )
        by_knob, by_star, by_continuum, residuals = zip(*equations, strict=True)
        blocks = [
            sparse.vstack(by_knob),
            sparse.block_diag(by_star),
            sparse.block_diag(by_continuum),
        ]
        design, residual = sparse.hstack(blocks).tocsc(), np.concatenate(residuals)
        free = design.shape[1] - len(prior)
        precision = np.r_[prior**-2.0, np.ones(free)]
        pull = precision * np.r_[values, np.zeros(free)]
        normal = design.T @ design + sparse.diags(precision)
        step = spsolve(normal, design.T @ residual - pull, permc_spec="MMD_AT_PLUS_A")
        values += np.clip(step[: len(prior)] / prior, -1, 1) * prior
        say(f"Calibration round {number + 1}: mean χ² {np.mean(residual**2):.3f}")
    return knobs.turned(values[: len(knobs.table)])


def _carrier(species: str) -> str:
    """The element, or the carbon molecule, whose abundance scales a species' lines."""
    return re.sub(r"^(Mg|Ti|Si)[HO]$", r"\1", species.split()[0])


@dataclass(frozen=True)
class _Trial:
    """One standard in one round. `offsets` are those of STAR_PRIORS, then of `elements`."""

    knobs: Knobs
    formation: Formation
    elements: list[str]
    standard: Standard
    offsets: Floats

    def equations(
        self, is_sun: bool
    ) -> tuple[sparse.csc_array, sparse.csc_array, sparse.csc_array, Floats]:
        """Weighted derivatives by the knobs, the offsets and the continuum; weighted residuals."""
        layout = self.formation.layout
        star, here = self._field(self.offsets)
        by_knob = self.knobs.responses(here, star.vmic)
        table = self.knobs.table
        carriers = table["species"].map(_carrier).where(table["kind"] == "gf").to_numpy()
        by_element = by_knob @ sparse.csc_array(carriers[:, None] == np.array(self.elements))
        by_parameter = np.zeros((len(here.flux), len(STAR_PRIORS)))
        for i, step in enumerate([] if is_sun else STAR_PRIORS.values()):
            moved = self.offsets + step / 2 * (np.arange(len(self.offsets)) == i)
            by_parameter[:, i] = (self._field(moved)[1].flux - here.flux) / (step / 2)
        by_star = sparse.hstack([sparse.csc_array(by_parameter), by_element * (not is_sun)])

        model, segments = layout.coarse(here.flux), layout.everything
        rebinner, search = Rebinner(self.standard.spectrum), Search(segments)
        velocity = search.correlate(search.spectrum(rebinner), search.template(model)).peak_kms
        observed = rebinner.observe(velocity, segments)
        blur, weight, residual = _compare(layout, observed, model, 1 if is_sun else OTHERS_ERROR)
        segment = segments.spread(np.arange(len(segments)))
        level = sparse.csc_array((blur @ model, (np.arange(len(model)), segment)))
        by_continuum = sparse.hstack([level, sparse.diags(segments.position) @ level])
        weights = sparse.diags(weight)
        seen = weights @ blur @ _binning(len(model))
        return seen @ by_knob, seen @ by_star, weights @ by_continuum, weight * residual

    def _field(self, offsets: Floats) -> tuple[Star, Field]:
        start, lines = self.standard.star, self.formation.lines
        moves = dict(zip([*STAR_PRIORS, *self.elements], offsets.tolist(), strict=True))
        star = replace(start, **{name: getattr(start, name) + moves[name] for name in STAR_PRIORS})
        dex = {name: moves.get(_carrier(name), 0.0) for name in self.formation.species}
        scaled = lines.assign(gflog=lines["gflog"] + lines["species"].map(dex))
        return star, replace(self.formation, lines=scaled).field(star, self.formation.gas(star))


def _binning(pixels: int) -> sparse.csr_array:
    """From the fine grid to the model's, with no blur worth the name."""
    shape = (OVERSAMPLING * pixels,) * 2
    return sparse.csr_array(sparse.diags([0.25, 0.5, 0.25], [-1, 0, 1], shape))[::OVERSAMPLING]


def _compare(
    layout: Layout, observed: Observed, model: Floats, distrust: float
) -> tuple[sparse.dia_matrix, Floats, Floats]:
    """The broadening that fits best, as a matrix; each pixel's robust 1/σ; and its residual."""
    segments = layout.everything
    hydrogen = layout.masks[layout.masks["species"] == "H 1"].to_records()
    usable = (observed.ivar > 0) & (segments.margin_kms > EDGE_KMS)
    usable &= ~segments.near(hydrogen.wlcent, BALMER_SHARE * hydrogen.half_width)
    sigma = FLOOR + PER_DEPTH * (1 - model) + PER_CORE * np.clip(CORE_BELOW - model, 0, None)
    sigma = np.sqrt((distrust * sigma) ** 2 + 1 / np.maximum(observed.ivar, 1))

    def broadened(flux: Floats, motions: Floats) -> Floats:
        instrument, vmac, shift = motions
        return broaden(flux, sigma=instrument, vmac=vmac, vsini=VSINI_KMS, shift=shift)

    def misfits(motions: Floats) -> Floats:
        broad, weight = broadened(model, motions), usable / sigma**2
        for _ in range(3):
            continuum = straight_lines(segments, observed.flux, broad, weight)
            misfit = usable * (observed.flux / np.maximum(continuum, 0.1) - broad) / sigma
            weight = usable / sigma**2 / (1 + (misfit / 2) ** 2)
        return np.asarray(misfit)

    start = [*FIRST_MOTIONS_KMS.values()]
    motions = least_squares(misfits, start, loss="cauchy", diff_step=0.02, max_nfev=15).x
    misfit = misfits(motions)
    sharp_line = 1.0 - (np.arange(64) == 32)
    kernel = 1 - broadened(sharp_line, motions)[32 - KERNEL_LAGS]
    blur = sparse.diags(kernel, KERNEL_LAGS, shape=(len(model),) * 2)
    return blur, usable / np.sqrt(1 + (misfit / OUTLIER) ** 2) / sigma, misfit * sigma
