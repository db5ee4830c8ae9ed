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
    """A heading, with a figure, a table of text, or both.

    `name` is its anchor and its image's. `note` explains the table. `missing` says what to ingest,
    if there is nothing to show. In these texts, backquotes mark code.
    """

    name: str
    title: str
    caption: str
    draw: Callable[[], Figure] | None = None
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    note: str = ""
    missing: str = ""
    image: str = ""

    def drawn_in(self, folder: Path) -> Section:
        if self.draw is None:
            return self
        try:
            with house_style():
                self.draw().savefig(path := folder / f"{self.name}.png")
        except NoDataError as advice:
            return replace(self, missing=str(advice))
        return replace(self, image=path.name)


def write_template(name: str, path: Path, **values: object) -> None:
    html = TEMPLATES.get_template(name).render(here=path.name, **values)
    path.write_text(html, encoding="utf-8")


def write_page(
    path: Path,
    title: str,
    paragraphs: Sequence[str],
    links: dict[str, str],
    sections: Sequence[Section],
) -> None:
    """`links` has the text for each address."""
    write_template(
        "page.html", path, title=title, paragraphs=paragraphs, links=links, sections=sections
    )
