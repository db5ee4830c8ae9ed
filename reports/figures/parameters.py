"""Stellar parameters: Hawkins et al. (2021), figure 9, and Gavel et al. (2019), figures 1 to 6."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reports.catalogue import Catalogue
from reports.cluster import ClusterCheck, Isochrone
from reports.figures.style import BLUE, GREY, LABELS, RED, dots, need, panels
from reports.offsets import PARAMETERS

FEH_RANGE: dict[str, Any] = {"vmin": -2.5, "vmax": 0.5}


def tsne_map(mapped: pd.DataFrame) -> Figure:
    need(mapped, "Ingest low-resolution spectra and run `fibrecat work`.")
    figure, axes = panels(2, 2, width=5.2)
    for panel, name in zip(axes, (*PARAMETERS, "p_metal_poor"), strict=True):
        labelled = f"ref_{name}" in mapped and mapped[f"ref_{name}"].notna().any()
        column = f"ref_{name}" if labelled else name
        shown = mapped.dropna(subset=column)
        panel.scatter(mapped["x"], mapped["y"], c="#dddddd", **dots(len(mapped)))
        limits = FEH_RANGE if name == "feh" else {}
        points = panel.scatter(
            shown["x"], shown["y"], c=shown[column], **limits, **dots(len(shown))
        )
        origin = "labelled" if labelled else "fitted"
        figure.colorbar(
            points, label=f"{LABELS[name]}, {origin}" if name in LABELS else "P([Fe/H] < −1)"
        )
        panel.set_axis_off()
    return figure


def kiel_diagram(catalogue: Catalogue) -> Figure:
    samples = {
        "Low resolution, S/N above 10": catalogue.spectra.query("snr > 10 and flags == 0"),
        "High resolution": catalogue.uves,
    }
    samples = {title: rows for title, rows in samples.items() if len(rows)}
    need(samples, "Ingest spectra and run `fibrecat work`.")
    figure, axes = panels(len(samples), width=5, sharex=True, sharey=True)
    for panel, (title, rows) in zip(axes, samples.items(), strict=True):
        points = panel.scatter(
            rows["teff"], rows["logg"], c=rows["feh"], **FEH_RANGE, **dots(len(rows))
        )
        panel.set(
            title=title,
            xlabel=LABELS["teff"],
            ylabel=LABELS["logg"],
            xlim=(7600, 3800),
            ylim=(5.3, 0.3),
        )
    figure.colorbar(points, ax=axes, label=LABELS["feh"])
    return figure


def benchmark_offsets(pairs: pd.DataFrame) -> Figure:
    need(
        pairs,
        "Ingest UVES spectra of benchmark stars, and their values with `fibrecat ingest labels`.",
    )
    figure, axes = panels(3, width=3.8)
    for panel, name in zip(axes, PARAMETERS, strict=True):
        for group, rows in pairs.assign(miss=pairs[name] - pairs[f"ref_{name}"]).groupby("group"):
            stars = rows.groupby("star")
            error = np.hypot(
                stars["miss"].sem().fillna(0), stars[f"ref_{name}_err"].mean().fillna(0)
            )
            panel.errorbar(
                stars[f"ref_{name}"].mean(), stars["miss"].mean(), error, fmt="o", label=group, ms=4
            )
        panel.axhline(0, color=GREY, linewidth=0.8)
        panel.set(xlabel=f"Reference {LABELS[name]}", ylabel="Measured − reference")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    return figure


def cluster(members: pd.DataFrame, isochrones: list[Isochrone], check: ClusterCheck) -> Figure:
    figure, (kiel, trend) = panels(2, width=5)
    marks: dict[str, Any] = {"fmt": "o", "color": "black", "ecolor": GREY, "ms": 3}
    kiel.errorbar(
        members["teff"], members["logg"], members["logg_err"], members["teff_err"], **marks
    )
    kiel.set(
        xlim=kiel.get_xlim()[::-1],
        ylim=kiel.get_ylim()[::-1],
        xlabel=LABELS["teff"],
        ylabel=LABELS["logg"],
    )
    for isochrone in isochrones:
        kiel.plot(isochrone.teff, isochrone.logg, color=BLUE, linewidth=1)
    if check.distance is not None:
        kiel.set_title(f"{check.distance:.1f} σ from the isochrone on average", fontsize=10)
    trend.errorbar(
        members["logg"], members["feh"], members["feh_err"], members["logg_err"], **marks
    )
    trend.axline((4, check.intercept + 4 * check.slope.value), slope=check.slope.value, color=RED)
    mean, slope = check.feh, check.slope
    summary = (
        f"mean {mean.value:+.3f} ± {mean.error:.3f}, slope {slope.value:+.3f} ± {slope.error:.3f}"
    )
    trend.set_title(summary, fontsize=10)
    trend.set(xlabel=LABELS["logg"], ylabel=LABELS["feh"])
    return figure
