"""One spectrum beside its best model, for `fibrecat fit --plot`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fibrecat.analysis.uves.fit import Fit
from fibrecat.core.spectrum import Spectrum
from fibrecat.reports.figures.style import BLUE, RED

COLUMNS, ROWS = 6, 6


def plot_segments(fit: Fit, title: str, stem: Path) -> None:
    """Pages of segments. Shading shows each pixel's weight; dots mark a continuum mask."""
    problem, segments = fit.problem, fit.problem.segments
    seen = problem.observed.ivar > 0
    continuum = np.maximum(problem.continuum_for(fit.state), 0.05)
    flux = np.where(seen, problem.observed.flux / continuum, np.nan)
    weight = np.sqrt(problem.weight / (np.percentile(problem.weight[seen], 95) + 1e-30)).clip(0, 1)
    parts = [part for part in segments.slices() if seen[part].any()]
    for page, start in enumerate(range(0, len(parts), COLUMNS * ROWS), 1):
        figure = Figure((18, 12))
        figure.subplots_adjust(0.03, 0.04, 0.99, 0.95, 0.08, 0.3)
        figure.suptitle(
            f"{title}: data (black), model (red), weight (blue) by rest wavelength in Å"
        )
        for place, part in enumerate(parts[start : start + COLUMNS * ROWS], 1):
            axes, wavelength = figure.add_subplot(ROWS, COLUMNS, place), segments.wavelength[part]
            axes.fill_between(wavelength, 0.3 * weight[part], color=BLUE, alpha=0.25, linewidth=0)
            axes.plot(wavelength, flux[part], color="black", linewidth=0.8)
            axes.plot(wavelength, fit.state.flux[part], color=RED, linewidth=0.8)
            if problem.continuum_mask is not None:
                mask = problem.continuum_mask[part]
                axes.plot(wavelength[mask], flux[part][mask], ".", color="green", markersize=3)
            ticks = np.percentile(wavelength, [15, 85]).round(1)
            axes.set(ylim=(0, 1.12), yticks=[0.5, 1] if place % COLUMNS == 1 else [])
            axes.set_xticks(ticks, [f"{tick:.1f}" for tick in ticks])
        figure.savefig(f"{stem}-{page}.png", dpi=90)


def plot_whole(spectrum: Spectrum, model: Spectrum, stem: Path) -> None:
    figure = Figure((14, 4.5), layout="constrained")
    axes = figure.add_subplot(title=spectrum.name, xlabel="Wavelength (Å)", ylabel="Flux")
    axes.plot(spectrum.wavelength, spectrum.flux, color="black", linewidth=0.5, label="data")
    axes.plot(model.wavelength, model.flux, color=RED, linewidth=0.7, label="model")
    axes.set(xlim=model.wavelength[[0, -1]], ylim=(0, 1.5 * np.nanmax(model.flux)))
    axes.legend()
    figure.savefig(f"{stem}.png")
