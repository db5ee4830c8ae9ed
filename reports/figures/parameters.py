"""The stars' parameters, abundances and orbits. The map is Hawkins et al. (2021), figure 9."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from fibrecat.reports.figures.style import (
    BLUE,
    FEH_RANGE,
    GREY,
    LABELS,
    MOST_POINTS,
    PALE,
    RED,
    coloured,
    density,
    legend_above,
    logarithmic,
    need,
    panels,
    points,
)

NO_STARS = "Ingest spectra, run `fibrecat work`, and make a new release."
RANGES = {"teff": (4000, 7000), "logg": (1, 5), "feh": FEH_RANGE, "p_metal_poor": (0, 1)}
ORIGINS = {"rv": ("Low resolution", BLUE), "uves": ("High resolution", RED)}
CARBON_RICH = 0.7  # [C/Fe], as in the cookbook
LZ_UNIT, ENERGY_UNIT = 1e3, 1e5


def tsne_map(stars: pd.DataFrame, labels: pd.DataFrame) -> Figure:
    """Coloured by other surveys' values where there are any, since the map never saw those."""
    mapped = stars[["x", "y", *RANGES]].dropna(subset="x")
    need(mapped, "Ingest low-resolution spectra and run `fibrecat work`.")
    references = labels.groupby("star")[["teff", "logg", "feh"]].mean().reindex(mapped.index)
    figure, axes = panels(2, 2, width=5.2, sharex=True, sharey=True)
    for panel, (name, span) in zip(axes, RANGES.items(), strict=True):
        is_labelled = name in references and references[name].notna().any()
        values = (references if is_labelled else mapped)[name]
        known, unknown = mapped[values.notna()], mapped[values.isna()]
        points(panel, unknown["x"], unknown["y"], len(mapped), color=PALE)
        norm = Normalize(*span)
        colours = coloured(panel, known["x"], known["y"], values.dropna(), norm)
        figure.colorbar(colours, label=LABELS[name])
        origin = "From other surveys" if is_labelled else "From fibrecat"
        panel.set(title=f"{origin}: {len(known):,} of {len(mapped):,} stars", xticks=[], yticks=[])
        panel.set(xlabel="t-SNE x (no unit)", ylabel="t-SNE y (no unit)")
    return figure


def kiel_diagram(stars: pd.DataFrame) -> Figure:
    good = _unflagged(stars, "teff", "logg", "feh")
    need(good, NO_STARS)
    groups = good.groupby("parameter_origin")
    figure, axes = panels(len(groups), width=5, sharex=True, sharey=True)
    for panel, (origin, rows) in zip(axes, groups, strict=True):
        panel.set(xlim=(7900, 3700), ylim=(5.4, -0.1), xlabel=LABELS["teff"], ylabel=LABELS["logg"])
        panel.set_title(f"{ORIGINS[origin][0]}: {len(rows):,} stars")
        colours = coloured(panel, rows["teff"], rows["logg"], rows["feh"], Normalize(*FEH_RANGE))
    figure.colorbar(colours, ax=axes, label=LABELS["feh"])
    return figure


def abundance_planes(stars: pd.DataFrame) -> Figure:
    planes = {name: _measured(stars, name) for name in ("alpha_fe", "c_fe")}
    need(max(planes.values(), key=len), NO_STARS)
    figure, axes = panels(2, width=5.2, sharex=True)
    for panel, (name, rows) in zip(axes, planes.items(), strict=True):
        _draw_plane(panel, rows, name)
        panel.axhline(0, color=GREY, linewidth=0.8, zorder=0)
        panel.set(title=f"{len(rows):,} stars", xlabel=LABELS["feh"], ylabel=LABELS[name])
    axes[1].axhline(CARBON_RICH, color="black", linestyle="--", linewidth=0.8)
    legend_above(figure, max(axes, key=lambda panel: len(panel.get_legend_handles_labels()[0])))
    return figure


def _measured(stars: pd.DataFrame, name: str) -> pd.DataFrame:
    """An upper limit has no error. Nor has an abundance that was only assumed."""
    return _unflagged(stars, "feh", "feh_err", name, f"{name}_err")


def _draw_plane(panel: Axes, rows: pd.DataFrame, name: str) -> None:
    for origin, part in rows.groupby("parameter_origin"):
        label, colour = ORIGINS[origin]
        if len(part) <= MOST_POINTS:
            points(panel, part["feh"], part[name], color=colour, label=label)
        else:
            cells = density(panel, part["feh"], part[name])
            logarithmic(panel.figure.colorbar(cells, label=f"{label}: stars in a cell").ax.yaxis)


def energy_diagram(stars: pd.DataFrame) -> Figure:
    """The axes leave out the outermost stars, for a wrong distance can give any orbit."""
    good = _unflagged(stars, "l_z", "energy", "feh")
    need(good, f"Stars need a velocity, a distance and a Gaia proper motion. {NO_STARS}")
    l_z, energy = good["l_z"] / LZ_UNIT, good["energy"] / ENERGY_UNIT
    reach = np.clip(1.05 * l_z.abs().max(), 3, 6)
    limits = np.clip([energy.min() - 0.1, energy.max() + 0.1], [-3, -1], [-1.6, 0.5])
    figure, (axes,) = panels()
    figure.set_figheight(5)
    axes.set(xlim=(-reach, reach), ylim=limits)
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    colours = coloured(axes, l_z, energy, good["feh"], Normalize(*FEH_RANGE))
    figure.colorbar(colours, label=LABELS["feh"])
    beyond = (~energy.between(*limits) | (l_z.abs() > reach)).sum()
    axes.set_title(
        f"{len(good):,} stars" + (f", {beyond:,} of them beyond the axes" * bool(beyond))
    )
    axes.set(xlabel="Lz (10³ kpc km/s); positive is prograde", ylabel="Energy (10⁵ km²/s²)")
    return figure


def _unflagged(stars: pd.DataFrame, *names: str) -> pd.DataFrame:
    """Those that have all these values."""
    return stars.loc[stars["flags"].eq(0), ["parameter_origin", *names]].dropna()
