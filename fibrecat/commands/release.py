"""`fibrecat release` and `fibrecat report`."""

import json
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

import fibrecat
from fibrecat.commands.common import AsJson, group, opened
from fibrecat.commands.output import print_table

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
    first, last = (day.date() if day else None for day in (since, until))
    opened().create_release(
        name,
        title=title,
        authors=authors,
        abstract=abstract,
        since=first,
        until=last,
        shots=shot or (),
        instruments=instrument or (),
        allow_pending=allow_pending,
    )


@app.command("list")
def list_all() -> None:
    """Show the releases."""
    with opened() as catalogue:
        releases = catalogue.releases()
    rows = [(r.name, f"{r.created_at:%Y-%m-%d %H:%M}", r.n_spectra, r.title) for r in releases]
    print_table(["name", "created", "spectra", "title"], rows)


@app.command()
def diff(first: str, second: str, as_json: AsJson = False) -> None:
    """Show what was added, removed and changed from one release to another."""
    with opened() as catalogue:
        found = catalogue.diff(first, second)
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
        str, typer.Option("--format", help="Separated by commas. Add dachs to serve it over TAP.")
    ] = "fits,parquet,votable,csv,mrt",
    spectra: Annotated[bool, typer.Option("--spectra", help="Also write the spectra.")] = False,
    labels: Annotated[
        bool, typer.Option("--labels", help="Also write other surveys' values.")
    ] = False,
) -> None:
    """Write a release to files, one for each table and format."""
    with opened() as catalogue:
        catalogue.export(name, out, formats=formats, spectra=spectra, labels=labels)


@app.command()
def verify(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Check an export against its manifest."""
    fibrecat.verify_export(folder)


def report(
    name: str,
    out: Folder,
    cluster: Annotated[
        str | None, typer.Option(metavar="GROUP", help="The label group of a cluster's members.")
    ] = None,
    isochrone: Annotated[
        Path | None, typer.Option(metavar="FILE", help="That cluster's PARSEC isochrone.")
    ] = None,
    home: Annotated[
        str, typer.Option(metavar="URL", help="A page for every page to link to.")
    ] = "",
) -> None:
    """Write the figures and candidate browser of a release, or of vac, as a static site."""
    opened().report(name, out, cluster=cluster or "", isochrone=isochrone, home=home)
