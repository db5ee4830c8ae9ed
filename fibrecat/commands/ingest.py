"""`fibrecat ingest`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fibrecat.commands.common import (
    FrameName,
    Jobs,
    MediumName,
    ResolvingPower,
    Scheduler,
    configured,
    group,
    stated,
)
from fibrecat.core.errors import UsageError
from fibrecat.core.parallel import Pool
from fibrecat.core.progress import progress_bar, say

if TYPE_CHECKING:
    from fibrecat.core.settings import GaiaSettings
    from fibrecat.db.connection import Connection, Database
    from fibrecat.ingest.loader import Loader

app = group("Add Gaia rows, shots, spectra or labels. Running it again adds nothing.")
Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Files, or folders to search.")
]


def _load(database: "Database", loader: "Loader", paths: list[Path], pool: Pool) -> bool:
    """Report on each file that needs it, and say whether all went well."""
    from fibrecat.ingest.driver import State, ingest

    states: Counter[State] = Counter()
    rows, fine = 0, True
    for outcome in ingest(database, loader, paths, pool):
        states[outcome.state] += 1
        rows, fine = rows + outcome.rows, fine and not outcome.is_error
        if outcome.message:
            waits = "waits: " if outcome.state is State.WAITING else ""
            say(f"{outcome.path}: {waits}{outcome.message}")
    files = ", ".join(f"{count} {state}" for state, count in states.items()) or "none found"
    say(f"Added {rows} {loader.noun}. Files: {files}.")
    return fine


def _use_release(connection: "Connection", settings: "GaiaSettings") -> None:
    from fibrecat.ingest.gaia.links import activate

    if settings.release and (before := activate(connection, settings.release)):
        say(f"Switched from Gaia {before} to {settings.release}; all links were made anew.")


def _settle(database: "Database") -> None:
    """Zero points and parallax solutions follow from labels and Gaia rows."""
    from fibrecat.analysis.derived import settle

    with database.connect() as connection:
        settle(connection)


@app.command()
def gaia(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Local extracts.")
    ] = None,
    release: Annotated[
        str | None, typer.Option(help="Their Gaia release, which becomes the active one.")
    ] = None,
    missing: Annotated[
        bool,
        typer.Option("--missing", help="Ask the archive around spectra that have no Gaia source."),
    ] = False,
) -> None:
    """Load Gaia rows from files or from the archive."""
    from fibrecat.ingest.gaia import catalogue, links
    from fibrecat.ingest.gaia.extracts import GaiaLoader

    if not (files or missing or release):
        raise UsageError("Name a FILE, or use --missing.")
    settings, database = configured(gaia={"release": release})
    wanted = settings.gaia
    with database.connect() as connection:
        name = wanted.release or catalogue.active_release(connection) or catalogue.DEFAULT_RELEASE
        loader = GaiaLoader(name, wanted.release is not None, wanted.epoch)
        fine = _load(database, loader, files, Pool(1)) if files else True
        try:
            # A file that failed leaves no rows, and so must not switch the release.
            if not files or catalogue.has_sources(connection, name):
                _use_release(connection, wanted.model_copy(update={"release": name}))
            if missing:
                _fetch_missing(connection, wanted, name)
        finally:
            if linked := links.link_everything(connection):
                say(f"Linked {linked} spectra and labels to Gaia sources.")
    _settle(database)
    raise typer.Exit(not fine)


def _fetch_missing(connection: "Connection", settings: "GaiaSettings", release: str) -> None:
    from fibrecat.ingest.gaia.archive import Archive, missing_tiles, tiles_around
    from fibrecat.ingest.gaia.links import FASTEST_DRIFT, unlinked_positions

    ra, dec = unlinked_positions(connection).to_numpy(float).T
    tiles = missing_tiles(connection, release, tiles_around(ra, dec, FASTEST_DRIFT))
    archive = Archive(settings, release)
    with progress_bar("Gaia", len(tiles)) as advance:
        for tile in tiles:
            archive.fetch(connection, tile)
            advance(1)
    say(f"Fetched {len(tiles)} patches of sky from the archive.")


@app.command()
def hetdex(
    paths: Paths,
    offline: Annotated[
        bool, typer.Option("--offline", help="Use only Gaia rows already loaded.")
    ] = False,
    sky: Annotated[str | None, typer.Option(help="Sky subtraction: local or fullframe.")] = None,
    data_release: Annotated[
        str | None, typer.Option(help="Such as hdr4. Default: read off the path.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Cross-match shot files or cubes against Gaia, and extract the stars."""
    from fibrecat.ingest.hetdex.loader import HetdexLoader

    settings, database = configured(hetdex={"sky": sky, "data_release": data_release})
    with database.connect() as connection:
        _use_release(connection, settings.gaia)
    loader = HetdexLoader(settings.hetdex, settings.gaia, offline)
    raise typer.Exit(not _load(database, loader, paths, Pool(jobs, scheduler)))


@app.command()
def spectra(paths: Paths, jobs: Jobs = None) -> None:
    """Load low-resolution spectra: spectrum tables, and LAMOST, SDSS or HETDEX files."""
    from fibrecat.ingest.spectra import SpectraLoader

    raise typer.Exit(not _load(configured()[1], SpectraLoader(), paths, Pool(jobs)))


@app.command()
def uves(
    paths: Paths,
    resolving_power: ResolvingPower = None,
    frame: FrameName = None,
    medium: MediumName = None,
    objects: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Star names: columns name (of the file) and object."),
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Load high-resolution spectra, from FITS or text."""
    from fibrecat.analysis.uves.job import check
    from fibrecat.ingest.readers.references import read_objects
    from fibrecat.ingest.uves import UvesLoader

    settings, database = configured()
    names = read_objects(objects) if objects else {}
    loader = UvesLoader(partial(check, settings), stated(resolving_power, frame, medium), names)
    raise typer.Exit(not _load(database, loader, paths, Pool(jobs)))


@app.command()
def labels(
    paths: Paths, survey: Annotated[str, typer.Option(help="Where they come from, such as LAMOST.")]
) -> None:
    """Load reference values: rv, teff, logg or feh, by source_id, position, object or name."""
    from fibrecat.ingest.labels import LabelLoader

    _, database = configured()
    fine = _load(database, LabelLoader(survey), paths, Pool(1))
    _settle(database)
    raise typer.Exit(not fine)
