"""What the figures share."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

LABELS = {"teff": "Teff (K)", "logg": "log g", "feh": "[Fe/H]", "rv": "Velocity (km/s)"}
BLUE, RED, GREY = "#1f5fa8", "#c8402f", "#b4b4b4"

_STYLE: dict[Any, Any] = {
    "font.size": 10,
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


def need(rows: Any, advice: str, least: int = 1) -> None:
    if len(rows) < least:
        raise NoDataError(advice)


def panels(
    columns: int = 1, rows: int = 1, width: float = 4.2, **options: Any
) -> tuple[Figure, Any]:
    """A figure, and its axes in a flat array."""
    figure = Figure((max(width * columns, 7), 3.9 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def dots(count: int) -> dict[str, Any]:
    """Smaller the more there are."""
    return {"s": float(np.clip(400 / np.sqrt(count + 1), 0.6, 26)), "linewidths": 0}


def logarithmic(axis: Any) -> None:
    """With plain numbers on it."""
    getattr(axis.axes, f"set_{axis.axis_name}scale")("log")
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(FormatStrFormatter("%g"))
    axis.set_minor_formatter(NullFormatter())
