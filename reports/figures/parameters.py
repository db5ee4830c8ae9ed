"""Stellar parameters: Hawkins et al. (2021), figure 9, and Gavel et al. (2019), figures 1 to 6."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fibrecat.reports.catalogue import Catalogue
from fibrecat.reports.cluster import MIN_MEMBERS
from fibrecat.reports.figures.style import BLUE, GREY, LABELS, RED, NoDataError, dots, need, panels
from fibrecat.reports.offsets import PARAMETERS
from fibrecat.reports.validation import Validation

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
        x, y, values = shown["x"], shown["y"], shown[column]
        points = panel.scatter(x, y, c=values, **limits, **dots(len(shown)))
        origin = "labelled" if labelled else "fitted"
        title = f"{LABELS[name]}, {origin}" if name in LABELS else "P([Fe/H] < −1)"
        figure.colorbar(points, label=title)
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
        style = FEH_RANGE | dots(len(rows))
        points = panel.scatter(rows["teff"], rows["logg"], c=rows["feh"], **style)
        panel.set(title=title, xlabel=LABELS["teff"], ylabel=LABELS["logg"])
        panel.set(xlim=(7600, 3800), ylim=(5.3, 0.3))
    figure.colorbar(points, ax=axes, label=LABELS["feh"])
    return figure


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
        panel.set(xlabel=f"Reference {LABELS[name]}", ylabel="Measured − reference")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    return figure


def cluster(validation: Validation) -> Figure:
    if (check := validation.cluster) is None:
        raise NoDataError(
            f"Ingest UVES spectra of {MIN_MEMBERS} or more members and a label table that gives "
            "them a `group`, then add `--cluster GROUP --isochrone FILE`."
        )
    stars, mean, slope = validation.members, check.feh, check.slope
    figure, (kiel, trend) = panels(2, width=5)
    marks: dict[str, Any] = {"fmt": "o", "color": "black", "ecolor": GREY, "ms": 3}
    kiel.errorbar(stars["teff"], stars["logg"], stars["logg_err"], stars["teff_err"], **marks)
    kiel.set(xlim=kiel.get_xlim()[::-1], ylim=kiel.get_ylim()[::-1])
    kiel.set(xlabel=LABELS["teff"], ylabel=LABELS["logg"])
    for isochrone in validation.isochrones:
        kiel.plot(isochrone["teff"], isochrone["logg"], color=BLUE, linewidth=1)
    if check.distance is not None:
        kiel.set_title(f"{check.distance:.1f} σ from the isochrone on average", fontsize=10)
    trend.errorbar(stars["logg"], stars["feh"], stars["feh_err"], stars["logg_err"], **marks)
    trend.axline((4, check.intercept + 4 * slope.value), slope=slope.value, color=RED)
    title = f"mean {mean.value:+.3f} ± {mean.error:.3f}"
    trend.set_title(f"{title}, slope {slope.value:+.3f} ± {slope.error:.3f}", fontsize=10)
    trend.set(xlabel=LABELS["logg"], ylabel=LABELS["feh"])
    return figure
