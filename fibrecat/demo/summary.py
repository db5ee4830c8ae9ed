"""The demo's page: what fibrecat did, and what it found beside the truth."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fibrecat.analysis.statistics import scatter
from fibrecat.reports.figures.style import BLUE, GREY, QUANTITIES, panels, points
from fibrecat.reports.site.page import Section, write_page
from fibrecat.reports.site.sections import SCATTER

LINKS = {
    "index.html": "Home",
    "report/index.html": "Report",
    "report/browser.html": "Candidate browser",
    "release/": "Exported files",
}
METAL_POOR = -1.0
PC_PER_KPC = 1000
MOST_COLUMNS = 4
RECOVERED = ("rv", "teff", "logg", "feh", "alpha_fe", "distance")


def write_summary(
    folder: Path,
    paragraphs: Sequence[str],
    steps: Mapping[str, str],
    stars: pd.DataFrame,
    benchmarks: pd.DataFrame,
) -> None:
    """`steps` says what each command did. `stars` and `benchmarks` are the truth."""

    def exported(relation: str) -> pd.DataFrame:
        return pd.read_csv(folder / "release" / f"{relation}.csv", dtype={"source_id": "Int64"})

    found = exported("stars").merge(stars, on="source_id", suffixes=("", "_true"))
    found[["distance", "distance_true"]] /= PC_PER_KPC
    fits = exported("uves_parameters").merge(benchmarks, on="object", suffixes=("", "_true"))
    commands = {"Command": [f"fibrecat {step}" for step in steps], "What it did": steps.values()}
    sections = [
        Section(
            "steps",
            "What fibrecat did",
            _outcome(found, exported("spectra")),
            table=pd.DataFrame(commands),
        ),
        _recovery("stars", "Stars from the shots, against the truth", found),
        _recovery("uves", "UVES spectra, against the truth", fits),
    ]
    drawn = [section.drawn_in(folder) for section in sections]
    write_page(folder / "index.html", "fibrecat demo", paragraphs, LINKS, drawn)


def _outcome(stars: pd.DataFrame, spectra: pd.DataFrame) -> str:
    is_candidate, is_metal_poor = stars["is_candidate"].eq(True), stars["feh_true"] < METAL_POOR
    extracted = spectra["shot_id"].dropna()
    return (
        f"From the fibres of {extracted.nunique()} simulated HETDEX shots it extracted "
        f"{len(extracted)} spectra of {len(stars)} stars, and it fitted those and "
        f"{len(spectra) - len(extracted)} UVES spectra. Of the stars, {stars['rv'].count()} got a "
        f"velocity, {stars['feh'].count()} parameters and {stars['energy'].count()} an orbit. It "
        f"chose {is_candidate.sum()} as metal-poor candidates, which include "
        f"{(is_candidate & is_metal_poor).sum()} of the {is_metal_poor.sum()} that truly have "
        "[Fe/H] < −1."
    )


def _recovery(name: str, title: str, pairs: pd.DataFrame) -> Section:
    unflagged = pairs[pairs["flags"] == 0]
    caption = (
        f"Those that are unflagged ({len(unflagged)} of {len(pairs)}), less upper limits. On the "
        f"grey line the two are equal. The offset is the median of measured less true. "
        f"{SCATTER}"
    )
    return Section(name, title, caption, partial(_draw_recovery, unflagged))


def _draw_recovery(pairs: pd.DataFrame) -> Figure:
    names = [name for name in RECOVERED if f"{name}_true" in pairs]
    rows = -(-len(names) // MOST_COLUMNS)
    figure, axes = panels(len(names) // rows, rows, width=3.4)
    for panel, name in zip(axes, names, strict=True):
        measured = pairs.dropna(subset=[f"{name}_err", f"{name}_true"])  # a limit has no error
        _draw_panel(panel, measured, name)
    return figure


def _draw_panel(axes: Axes, pairs: pd.DataFrame, name: str) -> None:
    quantity, true, measured = QUANTITIES[name], pairs[f"{name}_true"], pairs[name]
    axes.axline((true.mean(), true.mean()), slope=1, color=GREY, linewidth=0.8, zorder=0)
    points(axes, true, measured, 4 * len(pairs), color=BLUE)
    axes.set(xlabel=f"{quantity.label}, true", ylabel=f"{quantity.label}, measured")
    offset, spread = (measured - true).median(), scatter(measured - true)
    axes.set_title(f"offset {quantity.text(offset, '+')}\nscatter {quantity.text(spread)}")
