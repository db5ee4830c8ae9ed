"""What the figures share."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter


@dataclass(frozen=True)
class Quantity:
    """How a column is named and rounded, wherever a page shows it."""

    name: str
    unit: str
    decimals: int

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def text(self, value: float, sign: str = "", error: float | None = None) -> str:
        """With its unit, and a further decimal rather than a false 0. `sign` may be "+"."""
        decimals = self.decimals + (0 < abs(error or value) < 10**-self.decimals)
        spread = "" if error is None else f" ± {error:.{decimals}f}"
        return f"{value:{sign}z.{decimals}f}{spread} {self.unit}".replace("-", "−").strip()


QUANTITIES = {
    "rv": Quantity("Velocity", "km/s", 2),
    "teff": Quantity("Teff", "K", 0),
    "logg": Quantity("log g", "dex", 3),
    "feh": Quantity("[Fe/H]", "dex", 3),
    "alpha_fe": Quantity("[α/Fe]", "dex", 3),
    "c_fe": Quantity("[C/Fe]", "dex", 3),
    "p_metal_poor": Quantity("P([Fe/H] < −1)", "", 3),
    "distance": Quantity("Distance", "kpc", 2),
    "parallax": Quantity("Parallax", "mas", 3),
    "phot_g_mean_mag": Quantity("G", "mag", 2),
    "bp_rp": Quantity("BP − RP", "mag", 2),
}
LABELS = {name: quantity.label for name, quantity in QUANTITIES.items()}
BLUE, RED, GREY, PALE = "#1f5fa8", "#c8402f", "#b4b4b4", "#dcdcdc"
PALETTE = "viridis"
FEH_RANGE = (-2.5, 0.5)
MOST_POINTS = 5000  # more than this are summed in cells
CELLS_A_SIDE = 140

_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.formatter.useoffset": False,
    "image.cmap": PALETTE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.dpi": 110,
    "text.parse_math": False,  # names come from users' files
}


def house_style() -> AbstractContextManager[None]:
    """Draw figures within this. It leaves the caller's own settings as they were."""
    return mpl.rc_context(_STYLE)


class NoDataError(Exception):
    """A figure has nothing to show. The message says what to ingest."""


def need(rows: Any, advice: str) -> None:
    if not len(rows):
        raise NoDataError(advice)


def panels(
    columns: int = 1, rows: int = 1, width: float = 4.2, **options: Any
) -> tuple[Figure, Any]:
    """A figure, and its axes in a flat array."""
    figure = Figure((max(width * columns, 7), 3.9 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def _dot_size(count: int) -> float:
    """A diameter in points, smaller the more there are."""
    return float(np.clip(20 / (count + 1) ** 0.25, 0.8, 5))


def points(axes: Axes, x: pd.Series, y: pd.Series, among: int = 0, **style: Any) -> None:
    """In one colour, and as small as suits `among` points if there are more on these axes."""
    size = _dot_size(max(among, len(x)))
    axes.plot(x, y, "o", markersize=size, markeredgewidth=0, **style)


def coloured(
    axes: Axes, x: pd.Series, y: pd.Series, values: pd.Series, norm: Normalize
) -> ScalarMappable:
    """Points coloured by a value or, if there are too many to tell apart, by each cell's mean."""
    if len(x) <= MOST_POINTS:
        return axes.scatter(x, y, _dot_size(len(x)) ** 2, values, norm=norm, linewidths=0, zorder=3)
    totals, *edges = _cells(axes, x, y, values)
    return axes.pcolormesh(*edges, totals / _cells(axes, x, y)[0], norm=norm, zorder=3)


def density(axes: Axes, x: pd.Series, y: pd.Series) -> ScalarMappable:
    """The number of points in each cell, in blues that still show a lone one."""
    counts, *edges = _cells(axes, x, y)
    blues = LinearSegmentedColormap.from_list("blues", ["#8db6e2", BLUE, "#06182e"])
    return axes.pcolormesh(*edges, counts, norm=LogNorm(1), cmap=blues)


def _cells(axes: Axes, x: pd.Series, y: pd.Series, weights: pd.Series | None = None) -> list[Any]:
    """Sums of weights, or counts with 0 masked, and then the edges. They fill any set limits."""
    limits = None if axes.get_autoscale_on() else [sorted(axes.get_xlim()), sorted(axes.get_ylim())]
    totals, *edges = np.histogram2d(x, y, CELLS_A_SIDE, limits, weights=weights)
    axes.use_sticky_edges = False
    return [totals.T if weights is not None else np.ma.masked_equal(totals.T, 0), *edges]


def legend_above(figure: Figure, axes: Axes) -> None:
    """Of what is on `axes`, with marks of one size however small the points are."""
    legend = figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    for line in legend.get_lines():
        line.set_markersize(5)


def logarithmic(axis: Any) -> None:
    """With plain numbers on it."""
    getattr(axis.axes, f"set_{axis.axis_name}scale")("log")
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(FormatStrFormatter("%g"))
    axis.set_minor_formatter(NullFormatter())
