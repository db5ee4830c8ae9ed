"""`fibrecat report`: the papers' figures, and the candidate browser."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from psycopg import sql

from fibrecat.core.checksums import file_checksum
from fibrecat.core.errors import FibrecatError
from fibrecat.db.connection import Connection
from fibrecat.db.releases import Release
from fibrecat.reports.catalogue import Catalogue
from fibrecat.reports.site import browser
from fibrecat.reports.site.page import write_page, write_template
from fibrecat.reports.site.sections import sections
from fibrecat.reports.validation import Validation

INDEX, BROWSER, NUMBERS = "index.html", "browser.html", "validation.json"


def write_report(
    connection: Connection,
    release: Release | None,
    out: Path,
    model: Path,
    cluster: str,
    isochrones: list[pd.DataFrame],
    home: str = "",
) -> None:
    """Of a release or, without one, of the live catalogue. Every page links to `home`, if given.

    The site is made aside and then moved in, with its index last.
    """
    if (out / INDEX).exists() and not (out / NUMBERS).exists():
        raise FibrecatError(f"{out / INDEX} is not from a report. Choose another folder.")
    schema = sql.Identifier(release.name if release else "vac")
    out.mkdir(parents=True, exist_ok=True)
    with connection.transaction(), tempfile.TemporaryDirectory(dir=out, prefix=".report-") as draft:
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        connection.execute(sql.SQL("SET LOCAL search_path = {}").format(schema))
        catalogue = Catalogue(connection)
        validation = Validation.of(catalogue.benchmarks, cluster, isochrones)
        _write(catalogue, Heading.of(release), validation, model, home, Path(draft))
        shutil.rmtree(out / browser.FOLDER, ignore_errors=True)
        for path in sorted(Path(draft).iterdir(), key=lambda path: path.name == INDEX):
            path.replace(out / path.name)


@dataclass(frozen=True)
class Heading:
    """What the pages say of their source."""

    title: str
    paragraphs: Sequence[str]

    @classmethod
    def of(cls, release: Release | None) -> Heading:
        if release is None:
            now = f"{pd.Timestamp.now('UTC'):%Y-%m-%d %H:%M} UTC"
            return cls("The live catalogue", [f"As it was at {now}. Cite a release, not this."])
        frozen = f"Release {release.name}, frozen on {release.created_at:%Y-%m-%d}."
        return cls(release.title, [release.authors, release.abstract, frozen])


def _write(
    catalogue: Catalogue,
    heading: Heading,
    validation: Validation,
    model: Path,
    home: str,
    folder: Path,
) -> None:
    links = {home: "Home"} if home else {}
    links |= {INDEX: "Report", BROWSER: "Candidate browser", NUMBERS: "Validation as JSON"}
    (folder / NUMBERS).write_text(json.dumps(validation.numbers(), indent=1))
    browser.write_browser_data(catalogue, model, folder)
    write_template(
        "browser.html",
        folder / BROWSER,
        title=f"Candidates: {heading.title}",
        links=links,
        share=catalogue.sample.share,
        is_same_model=file_checksum(model) in set(catalogue.versions["model_checksum"]),
    )
    body = [section.drawn_in(folder) for section in sections(catalogue, validation)]
    write_page(folder / INDEX, heading.title, heading.paragraphs, links, body)
