"""Pages of figures and tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader
from matplotlib.figure import Figure

from reports.figures.style import NoDataError

ASSETS = Path(__file__).parent / "assets"
TEMPLATES = Environment(loader=FileSystemLoader(ASSETS), autoescape=True)


@dataclass(frozen=True)
class Section:
    """`missing` says what to ingest, if there was nothing to draw."""

    title: str
    caption: str = ""
    image: str | None = None
    missing: str | None = None
    table: list[list[str]] = field(default_factory=list)


def cells(table: pd.DataFrame) -> list[list[str]]:
    def text(value: object) -> str:
        return (
            ""
            if value is None or value != value
            else f"{value:.2f}"
            if isinstance(value, float)
            else str(value)
        )

    return (
        [list(table.columns), *([*map(text, row)] for row in table.itertuples(index=False))]
        if len(table)
        else []
    )


def illustrated(
    folder: Path,
    name: str,
    title: str,
    caption: str,
    draw: Callable[[], Figure],
    table: pd.DataFrame | None = None,
) -> Section:
    try:
        draw().savefig(folder / f"{name}.png")
    except NoDataError as advice:
        return Section(title, caption, missing=str(advice))
    return Section(title, caption, f"{name}.png", table=[] if table is None else cells(table))


def write_page(
    path: Path,
    title: str,
    paragraphs: Sequence[str],
    links: dict[str, str],
    sections: Sequence[Section],
) -> None:
    page = TEMPLATES.get_template("page.html")
    html = page.render(title=title, paragraphs=paragraphs, links=links, sections=sections)
    path.write_text(html, encoding="utf-8")
