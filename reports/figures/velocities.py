"""Velocities: Hawkins et al. (2021), figures 6 to 8."""

import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from fibrecat.analysis.statistics import scatter
from fibrecat.reports.figures.style import (
    BLUE,
    GREY,
    QUANTITIES,
    RED,
    coloured,
    logarithmic,
    need,
    panels,
    points,
)
from fibrecat.reports.repeats import MIN_PAIRS, precision_by_snr

SNR = "S/N per pixel"


def references(pairs: pd.DataFrame) -> Figure:
    need(pairs, "Ingest reference velocities: `fibrecat ingest labels FILE --survey NAME`.")
    groups, kms = list(pairs.groupby(["survey", "instrument"])), QUANTITIES["rv"].text
    columns = min(len(groups), 2)
    figure, axes = panels(columns, -(-len(groups) // columns), width=5.4, sharey=True)
    norm = LogNorm(5, max(pairs["snr"].max(), 50))
    for panel, ((survey, instrument), part) in zip(axes, groups, strict=False):
        miss = part["rv"] - part["ref_rv"]
        colours = coloured(panel, part["ref_rv"], miss, part["snr"], norm)
        panel.axhline(0, color="black", linestyle=":", linewidth=0.8, zorder=4)
        panel.set(xlabel=f"Velocity in {survey} (km/s)", ylabel=f"{instrument} − {survey} (km/s)")
        summary = f"median {kms(miss.median(), '+')}, scatter {kms(scatter(miss))}"
        panel.set_title(f"{len(part):,} spectra: {summary}")
    for unused in axes[len(groups) :]:
        unused.remove()
    bar = figure.colorbar(colours, ax=axes[: len(groups)], label=SNR)
    logarithmic(bar.ax.yaxis)
    return figure


def repeat_visits(pairs: pd.DataFrame) -> Figure:
    """A row for each instrument."""
    advice = f"Ingest more than one shot of the same stars: it takes {MIN_PAIRS} pairs of visits."
    need(pairs, advice)
    groups = pairs.groupby("instrument")
    figure, axes = panels(2, len(groups), width=5, sharex="row")
    for (cloud, trend), (instrument, part) in zip(axes.reshape(-1, 2), groups, strict=True):
        points(cloud, part["snr"], part["miss"], color=BLUE)
        cloud.axhline(0, color=GREY, linewidth=0.8)
        cloud.set(title=instrument, xlabel=SNR, ylabel="Difference between visits / √2 (km/s)")
        bins = precision_by_snr(part)
        trend.plot(bins["snr"], bins["measured"], "s-", color=RED, label="measured scatter")
        trend.plot(bins["snr"], bins["quoted"], "o--", color=BLUE, label="quoted statistical error")
        trend.set(title=instrument, xlabel=SNR, ylabel="Precision of one visit (km/s)")
        trend.set_ylim(0, 1.3 * bins[["measured", "quoted"]].max(axis=None))
        logarithmic(trend.xaxis)
        trend.legend()
    return figure
