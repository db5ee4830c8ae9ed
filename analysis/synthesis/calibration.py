"""Astrophysical line data: log gf and damping fitted to the spectra of standard stars.

The first standard, the Sun, has fixed parameters and so sets every scale. The parameters of the
others are fitted along, so they only tune lines that are too weak in the Sun.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import least_squares
from scipy.sparse.linalg import spsolve

from analysis.star import Star
from analysis.synthesis.grid import Workshop
from analysis.synthesis.highres import normalised_flux, segments_of
from analysis.synthesis.sme import Synthesiser
from analysis.uves.broadening import broaden
from analysis.uves.segments import Observed, Segments, observe
from analysis.uves.velocity import Correlator
from core.arrays import Floats, Ints
from core.progress import say
from core.spectrum import Spectrum

ROUNDS, ROUNDS_PER_JACOBIAN = 6, 3
STEP_DEX = 0.1
STAR_PRIORS = {"teff": 80.0, "logg": 0.1, "feh": 0.08, "vmic": 0.2}
STRONG_REACH = 0.55  # Å; a line with wings this wide is assumed to have a laboratory log gf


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
    knobs = _Knobs.choose(synthesiser, stars, segments)
    observed = []
    for standard, model in zip(
        standards, normalised_flux(workshop, synthesiser, stars), strict=True
    ):
        velocity = Correlator(standard.spectrum, segments).against(model).peak_kms
        observed.append(observe(standard.spectrum, velocity, segments))

    star_priors = np.array(list(STAR_PRIORS.values()))
    prior = np.r_[knobs.table["prior"], np.tile(star_priors, len(stars) - 1)]
    values = np.zeros(len(prior))
    for number in range(ROUNDS):
        dex, offsets = np.split(values, [len(knobs.table)])
        moved = [stars[0], *map(_moved, stars[1:], offsets.reshape(-1, len(star_priors)))]
        models = normalised_flux(workshop, knobs.turned(dex), moved)
        if number % ROUNDS_PER_JACOBIAN == 0:
            jacobians = _jacobians(workshop, knobs, dex, moved, models)
        equations = [
            _linearise(*each, segments) for each in zip(observed, models, jacobians, strict=True)
        ]
        design = sparse.hstack(
            [sparse.vstack([e[0] for e in equations]), sparse.block_diag([e[1] for e in equations])]
        ).tocsc()
        residual = np.concatenate([e[2] for e in equations])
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


@dataclass(frozen=True)
class _Knobs:
    """What may change. Each row of `table` scales the gf or damping of one feature's lines.

    Knobs of one `colour` act on different pixels, so one synthesis gives all their derivatives.
    """

    synthesiser: Synthesiser
    feature: Ints
    table: pd.DataFrame

    @classmethod
    def choose(cls, synthesiser: Synthesiser, stars: list[Star], segments: Segments) -> "_Knobs":
        reaches = [synthesiser.reach(star, 0.05) for star in stars]
        lines = synthesiser.lines.assign(
            strength=np.max([reach.strength for reach in reaches], axis=0),
            half=np.max([(reach.last - reach.first) / 2 for reach in reaches], axis=0),
            solar_half=(reaches[0].last - reaches[0].first) / 2,
        )
        # Hyperfine and isotopic components share a lower level. A molecule is scaled as a whole.
        molecular = lines["species"].str.fullmatch(r"([A-Z][a-z]?[A-Z]|C2) 1")
        level = lines["excit"].round(2).mask(molecular, 0)
        apart = lines.groupby(["species", level])["wlcent"].diff().gt(0.2) & ~molecular
        run = apart.groupby([lines["species"], level]).cumsum()
        lines["feature"] = lines.groupby(["species", level, run]).ngroup()
        table = lines.assign(first=lines.wlcent - lines.half, last=lines.wlcent + lines.half)
        table = table.groupby("feature", as_index=False).agg(
            species=("species", "first"),
            first=("first", "min"),
            last=("last", "max"),
            strength=("strength", "sum"),
            solar_half=("solar_half", "max"),
            gamvw=("gamvw", "max"),
        )
        table["start"], table["stop"] = np.searchsorted(
            segments.wavelength, table[["first", "last"]].T
        )
        table = table.query("species != 'H 1' and strength > 0.15 and stop > start + 6")
        strong = (table["solar_half"] > STRONG_REACH) & (table["gamvw"] > 20)
        table = pd.concat(
            [
                table.assign(damping=False, prior=np.where(strong, 0.06, 0.3)),
                table[strong].assign(damping=True, prior=0.1),
            ]
        ).sort_values("start", ignore_index=True)
        ends: list[int] = []
        for index, start, stop in table[["start", "stop"]].itertuples():
            colour = next((c for c, end in enumerate(ends) if end <= start), len(ends))
            ends[colour : colour + 1] = [stop]
            table.loc[index, "colour"] = colour
        return cls(synthesiser, lines["feature"].to_numpy(), table)

    def turned(self, dex: Floats) -> Synthesiser:
        lines, size = self.synthesiser.lines, int(self.feature.max()) + 1
        gf, damping = (
            np.bincount(self.table["feature"], dex * (self.table["damping"] == kind), size)[
                self.feature
            ]
            for kind in (False, True)
        )
        # ABO data are written as cross-section plus exponent, σ.α.
        section, exponent = np.divmod(lines["gamvw"], 1)
        gamvw = lines["gamvw"].mask(section > 20, (section * 10**damping).round() + exponent)
        changed = lines.assign(gflog=(lines["gflog"] + gf).round(3), gamvw=gamvw)
        return replace(self.synthesiser, lines=changed)


def _jacobians(
    workshop: Workshop, knobs: _Knobs, dex: Floats, stars: list[Star], models: Floats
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
    observed: Observed, model: Floats, jacobian: sparse.csc_array, segments: Segments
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
    kernel = (
        1 - broaden(1.0 - (np.arange(64) == 32), widths[0], widths[1], 1.6, widths[2])[32 - lags]
    )
    blur = sparse.diags(kernel, lags, shape=(size, size))
    member = sparse.csc_array(
        (blur @ model, (np.arange(size), segments.spread(np.arange(len(segments)))))
    )
    continuum = sparse.hstack([member, sparse.diags(segments.position) @ member])
    return weights @ blur @ jacobian, weights @ continuum, misfit * robust
