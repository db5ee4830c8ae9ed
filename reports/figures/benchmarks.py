"""High-resolution fits against known stars: Gavel et al. (2019), figures 1 to 6."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fibrecat.reports.cluster import MIN_MEMBERS, ClusterCheck
from fibrecat.reports.figures.style import (
    BLUE,
    GREY,
    LABELS,
    QUANTITIES,
    RED,
    NoDataError,
    legend_above,
    need,
    panels,
)
from fibrecat.reports.offsets import PARAMETERS
from fibrecat.reports.validation import Validation

MEMBERS: dict[str, Any] = {"fmt": "o", "color": "black", "ecolor": GREY, "ms": 3}


def offsets(validation: Validation) -> Figure:
    pairs = validation.benchmarks
    need(pairs, "Ingest UVES spectra of benchmark stars, and their values with `ingest labels`.")
    figure, axes = panels(3, width=3.8)
    for panel, name in zip(axes, PARAMETERS, strict=True):
        for group, rows in pairs.assign(miss=pairs[name] - pairs[f"ref_{name}"]).groupby("group"):
            stars = rows.groupby("star")
            reference, miss = stars[f"ref_{name}"].mean(), stars["miss"].mean()
            errors = stars["miss"].sem().fillna(0), stars[f"ref_{name}_err"].mean().fillna(0)
            panel.errorbar(reference, miss, np.hypot(*errors), fmt="o", label=group, ms=4)
        panel.axhline(0, color=GREY, linewidth=0.8)
        unit = QUANTITIES[name].unit
        panel.set(xlabel=f"Reference {LABELS[name]}", ylabel=f"Measured − reference ({unit})")
    legend_above(figure, axes[0])
    return figure


def cluster(validation: Validation) -> Figure:
    if (check := validation.cluster) is None:
        raise NoDataError(
            f"Ingest UVES spectra of {MIN_MEMBERS} or more members and a label table that gives "
            "them a `group`, then add `--cluster GROUP --isochrone FILE`."
        )
    figure, (kiel, trend) = panels(2, width=5.4)
    _draw_kiel(kiel, validation, check)
    _draw_trend(trend, validation, check)
    return figure


def _draw_kiel(axes: Axes, validation: Validation, check: ClusterCheck) -> None:
    fits = validation.members
    label = f"{check.n_spectra} spectra of {check.n_stars} members"
    axes.errorbar(
        fits["teff"], fits["logg"], fits["logg_err"], fits["teff_err"], label=label, **MEMBERS
    )
    axes.margins(0.12)
    axes.set(xlim=axes.get_xlim()[::-1], ylim=axes.get_ylim()[::-1])
    axes.set(xlabel=LABELS["teff"], ylabel=LABELS["logg"])
    for number, isochrone in enumerate(validation.isochrones):
        name = None if number else "isochrone"
        axes.plot(isochrone["teff"], isochrone["logg"], color=BLUE, linewidth=1, label=name)
    if check.distance is not None:
        axes.set_title(f"On average {check.distance:.1f} σ from the isochrone")
    axes.legend(loc="upper left")


def _draw_trend(axes: Axes, validation: Validation, check: ClusterCheck) -> None:
    fits, mean, slope, text = validation.members, check.feh, check.slope, QUANTITIES["feh"].text
    axes.errorbar(fits["logg"], fits["feh"], fits["feh_err"], fits["logg_err"], **MEMBERS)
    ends = np.array([fits["logg"].min(), fits["logg"].max()])
    label = f"slope {text(slope.value, '+', slope.error)} per dex"
    axes.plot(ends, check.intercept + slope.value * ends, color=RED, label=label)
    axes.set_title(f"Weighted mean [Fe/H] {text(mean.value, '+', mean.error)}")
    axes.margins(y=0.2)
    axes.set(xlabel=LABELS["logg"], ylabel=LABELS["feh"])
    axes.legend(loc="upper left")
