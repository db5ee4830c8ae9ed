"""`fibrecat report`: the papers' figures from a release, and the candidate browser."""

import json
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from fibrecat.core.errors import FibrecatError
from fibrecat.db.connection import Connection
from fibrecat.db.releases import Release
from fibrecat.reports.catalogue import Catalogue
from fibrecat.reports.site.browser import MOST_POINTS, write_browser
from fibrecat.reports.site.page import write_page
from fibrecat.reports.site.sections import sections
from fibrecat.reports.validation import Validation

NUMBERS = "validation.json"


def write_report(
    connection: Connection,
    release: Release,
    out: Path,
    model: Path,
    cluster: str,
    isochrones: list[pd.DataFrame],
) -> None:
    """The site is made aside and then moved in, with its index last."""
    if (out / "index.html").exists() and not (out / NUMBERS).exists():
        raise FibrecatError(f"{out / 'index.html'} is not from a report. Choose another folder.")
    catalogue = Catalogue(connection, release.name)
    validation = Validation.of(catalogue.benchmarks, cluster, isochrones)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".report-") as scratch:
        _write(catalogue, release, validation, model, draft := Path(scratch))
        shutil.rmtree(out / "browser-data", ignore_errors=True)
        for path in sorted(draft.iterdir(), key=lambda path: path.name == "index.html"):
            path.replace(out / path.name)


def _write(
    catalogue: Catalogue, release: Release, validation: Validation, model: Path, folder: Path
) -> None:
    (folder / NUMBERS).write_text(json.dumps(validation.numbers(), indent=1))
    links = {NUMBERS: "Validation figures as JSON"}
    if len(mapped := catalogue.mapped(MOST_POINTS)):
        write_browser(catalogue, mapped, release, model, folder)
        links = {"browser.html": "Candidate browser", **links}
    summary = ", ".join(f"{count:,} {name}" for name, count in catalogue.counts.items())
    paragraphs = [release.authors, release.abstract, f"Release {release.name} holds {summary}."]
    body = list(sections(catalogue, mapped, validation, folder))
    write_page(folder / "index.html", release.title, paragraphs, links, body)
