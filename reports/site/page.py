"""Pages of figures and tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader
from matplotlib.figure import Figure

from fibrecat.reports.figures.style import NoDataError, house_style

ASSETS = Path(__file__).parent / "assets"
TEMPLATES = Environment(loader=FileSystemLoader(ASSETS), autoescape=True)


@dataclass(frozen=True)
class Section:
    """`missing` says what to ingest, if there was nothing to draw."""

    title: str
    caption: str
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    image: str | None = None
    missing: str | None = None

    def drawn(self, path: Path, draw: Callable[[], Figure]) -> "Section":
        try:
            with house_style():
                draw().savefig(path)
        except NoDataError as advice:
            return replace(self, missing=str(advice))
        return replace(self, image=path.name)

    @property
    def rows(self) -> list[list[str]]:
        return [[*map(_text, row)] for row in self.table.itertuples(index=False)]


def _text(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.2f}" if isinstance(value, float) else str(value)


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
