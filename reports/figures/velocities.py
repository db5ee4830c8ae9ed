"""Velocities: Hawkins et al. (2021), figures 6 to 8."""

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from fibrecat.analysis.statistics import scatter
from fibrecat.reports.catalogue import Catalogue
from fibrecat.reports.figures.style import BLUE, GREY, RED, dots, logarithmic, need, panels


def references(catalogue: Catalogue) -> Figure:
    pairs = catalogue.references
    need(pairs, "Ingest reference velocities: `fibrecat ingest labels FILE --survey NAME`.")
    groups = list(pairs.groupby(["survey", "instrument"]))
    columns = min(len(groups), 3)
    figure, axes = panels(columns, -(-len(groups) // columns), sharey=True)
    norm = LogNorm(5, max(pairs["snr"].max(), 50))
    for panel, ((survey, instrument), part) in zip(axes, groups, strict=False):
        miss = part["rv"] - part["ref_rv"]
        points = panel.scatter(part["ref_rv"], miss, c=part["snr"], norm=norm, **dots(len(part)))
        panel.axhline(0, color="black", linestyle=":", linewidth=0.8)
        panel.set(xlabel=f"{survey} velocity (km/s)", ylabel=f"{instrument} − {survey} (km/s)")
        summary = f"offset {miss.median():+.1f}, scatter {scatter(miss):.1f} km/s"
        panel.set_title(f"{summary}, {len(part)} spectra", fontsize=10)
    for unused in axes[len(groups) :]:
        unused.remove()
    bar = figure.colorbar(points, ax=axes[: len(groups)], label="S/N")
    logarithmic(bar.ax.yaxis)
    return figure


def repeat_visits(catalogue: Catalogue) -> Figure:
    """Pairs' differences over √2: those from a star's own median understate the scatter."""
    good = catalogue.spectra.dropna(subset=["rv", "source_id"]).query("flags == 0")
    visits = good.sort_values("snr")
    earlier = visits.groupby(["source_id", "instrument"]).shift()
    order = np.sign((visits["spectrum_id"] - earlier["spectrum_id"]).astype(float))
    pairs = pd.DataFrame(
        {
            "miss": order * (visits["rv"] - earlier["rv"]) / np.sqrt(2),
            "quoted": np.hypot(visits["rv_stat_err"], earlier["rv_stat_err"]) / np.sqrt(2),
            "snr": np.sqrt(2 / (visits["snr"] ** -2 + earlier["snr"] ** -2)),
        }
    ).dropna()
    need(pairs, "Ingest more than one shot of the same stars.", least=5)
    figure, (cloud, trend) = panels(2, width=5, sharex=True)
    cloud.scatter(pairs["snr"], pairs["miss"], c=BLUE, **dots(len(pairs)))
    cloud.axhline(0, color=GREY, linewidth=0.8)
    cloud.set(xlabel="S/N", ylabel="Difference between visits / √2 (km/s)")
    ranges = pd.qcut(pairs["snr"], min(10, 1 + len(pairs) // 25), duplicates="drop")
    bins = pairs.groupby(ranges, observed=True)
    snr = bins["snr"].median()
    trend.plot(snr, bins["miss"].agg(scatter), "s-", color=RED, label="measured")
    trend.plot(snr, bins["quoted"].median(), "o--", color=GREY, label="quoted statistical error")
    trend.set(xlabel="S/N", ylabel="Precision of one visit (km/s)", ylim=(0, None))
    logarithmic(trend.xaxis)
    trend.legend()
    return figure
