"""`fibrecat release` and `fibrecat report`."""

import json
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from fibrecat.commands.common import AsJson, choose, configured, connect, group
from fibrecat.commands.output import print_table
from fibrecat.core.progress import say

app = group("Freeze the catalogue, compare releases, and write them to files.")
Folder = Annotated[Path, typer.Option(metavar="DIR", file_okay=False)]
Day = Annotated[
    datetime | None, typer.Option(formats=["%Y-%m-%d", "%Y%m%d"], help="A UTC date of observation.")
]


@app.command()
def create(
    name: str,
    title: str = "",
    authors: str = "",
    abstract: str = "",
    since: Day = None,
    until: Day = None,
    shot: Annotated[list[int] | None, typer.Option(help="Only this shot. May be repeated.")] = None,
    instrument: Annotated[
        list[str] | None, typer.Option(help="Only this instrument. May be repeated.")
    ] = None,
    allow_pending: Annotated[
        bool, typer.Option("--allow-pending", help="Release unfinished work.")
    ] = False,
) -> None:
    """Take a snapshot that nothing done later can change."""
    from fibrecat.reports.snapshot import Credits, Selection, create_release

    first, last = (day.date() if day else None for day in (since, until))
    selection = Selection(first, last, tuple(shot or ()), tuple(instrument or ()))
    credits = Credits(title, authors, abstract)
    with connect() as connection:
        release = create_release(connection, name, selection, credits, allow_pending)
    say(f"Created release {release.name} with {release.n_spectra} spectra.")


@app.command("list")
def list_all() -> None:
    """Show the releases."""
    from fibrecat.reports.releases import list_releases

    with connect() as connection:
        releases = list_releases(connection)
    rows = [(r.name, f"{r.created_at:%Y-%m-%d %H:%M}", r.n_spectra, r.title) for r in releases]
    print_table(["name", "created", "spectra", "title"], rows)


@app.command()
def diff(first: str, second: str, as_json: AsJson = False) -> None:
    """Show what was added, removed and changed from one release to another."""
    from fibrecat.reports.diff import compare
    from fibrecat.reports.releases import find_release

    with connect() as connection:
        before, after = (find_release(connection, name).name for name in (first, second))
        found = compare(connection, before, after)
    if as_json:
        print(json.dumps([asdict(difference) for difference in found], indent=1))
        return
    totals = [(d.relation, d.added, d.removed, d.changed) for d in found]
    print_table(["table", "added", "removed", "changed"], totals)
    changes = [
        (f"{d.relation}.{c.column}", c.rows, _rounded(c.median), _rounded(c.largest))
        for d in found
        for c in d.columns
    ]
    if changes:
        print()
        print_table(["column", "rows", "median change", "largest"], changes)


def _rounded(value: float | None) -> str:
    return "" if value is None else f"{value:.4g}"


@app.command()
def export(
    name: str,
    out: Folder,
    formats: Annotated[
        str, typer.Option("--format", help="Separated by commas.")
    ] = "fits,parquet,votable,csv,mrt",
    spectra: Annotated[bool, typer.Option("--spectra", help="Also write the spectra.")] = False,
    labels: Annotated[
        bool, typer.Option("--labels", help="Also write other surveys' values.")
    ] = False,
) -> None:
    """Write a release to files, one for each table and format."""
    from fibrecat.reports import export as exports
    from fibrecat.reports.formats import SUFFIXES
    from fibrecat.reports.releases import find_release

    suffixes = {SUFFIXES[choose(word, SUFFIXES, "a format")] for word in formats.split(",")}
    contents = exports.Contents(suffixes, with_spectra=spectra, with_labels=labels)
    with connect() as connection:
        release = find_release(connection, name)
        count = exports.export(connection, release, out, contents)
    say(f"Wrote {count} files and a manifest to {out}.")


@app.command()
def verify(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Check an export against its manifest."""
    from fibrecat.reports import manifest

    count, faults = manifest.verify(folder)
    say("\n".join(faults) or f"All {count} files are intact.")
    raise typer.Exit(bool(faults))


def report(
    name: str,
    out: Folder,
    cluster: Annotated[
        str | None, typer.Option(metavar="GROUP", help="The label group of a cluster's members.")
    ] = None,
    isochrone: Annotated[
        Path | None, typer.Option(metavar="FILE", help="That cluster's PARSEC isochrone.")
    ] = None,
) -> None:
    """Write a release's validation figures and candidate browser as a static site."""
    from fibrecat.analysis.rv.job import model_of
    from fibrecat.ingest.readers.references import read_isochrones
    from fibrecat.reports.releases import find_release
    from fibrecat.reports.site.report import write_report

    settings, database = configured()
    isochrones = read_isochrones(isochrone) if isochrone else []
    with database.connect() as connection:
        release = find_release(connection, name)
        write_report(connection, release, out, model_of(settings), cluster or "", isochrones)
    say(f"Wrote {out / 'index.html'}.")
