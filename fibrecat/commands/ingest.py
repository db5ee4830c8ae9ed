"""`fibrecat ingest`, `withdraw` and `reinstate`."""

from pathlib import Path
from typing import Annotated

import typer

from fibrecat.commands.common import (
    FrameName,
    Jobs,
    MediumName,
    ResolvingPower,
    Scheduler,
    group,
    opened,
    pairs,
)

app = group(
    "Add Gaia rows, shots, spectra or labels. What options state about a file goes on holding."
)
Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Files, or folders to search.")
]
SomePaths = Annotated[
    list[Path] | None, typer.Argument(metavar="[PATH]...", help="Files or folders.")
]
Clear = Annotated[
    bool, typer.Option("--clear", help="Drop what was stated about these files before.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="OURS=THEIRS", help="Read one of our columns from another. May be repeated."
    ),
]
SpectrumIds = Annotated[list[int] | None, typer.Option(metavar="ID", help="May be repeated.")]


@app.command()
def gaia(
    paths: SomePaths = None,
    release: Annotated[
        str | None, typer.Option(help="Their Gaia release, which becomes the active one.")
    ] = None,
    missing: Annotated[
        bool,
        typer.Option("--missing", help="Ask the archive around spectra that have no Gaia source."),
    ] = False,
    column: Columns = None,
    clear: Clear = False,
) -> None:
    """Load Gaia rows from files or from the archive."""
    columns = pairs(column, "--column", "parallax=Plx")
    opened().ingest_gaia(
        paths or (), release=release, missing=missing, columns=columns, clear=clear
    )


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
    clear: Clear = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Cross-match shot files or cubes against Gaia, and extract the stars."""
    opened().ingest_hetdex(
        paths,
        offline=offline,
        sky=sky,
        data_release=data_release,
        clear=clear,
        jobs=jobs,
        scheduler=scheduler,
    )


@app.command("uves", help="The same as `ingest spectra`.")
@app.command()
def spectra(
    context: typer.Context,
    paths: Paths,
    resolving_power: ResolvingPower = None,
    frame: FrameName = None,
    medium: MediumName = None,
    objects: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="Each file's star: name, and object, source_id or ra and dec."
        ),
    ] = None,
    clear: Clear = False,
    jobs: Jobs = None,
) -> None:
    """Load spectra. Each goes to the analysis that suits its resolution."""
    opened().ingest_spectra(
        paths,
        resolving_power=resolving_power,
        frame=frame,
        medium=medium,
        objects=objects,
        clear=clear,
        jobs=jobs,
        kind=str(context.info_name),
    )


@app.command()
def labels(
    paths: Paths,
    survey: Annotated[str, typer.Option(help="Where they come from, such as LAMOST.")],
    column: Columns = None,
    clear: Clear = False,
) -> None:
    """Load reference values: rv, teff, logg or feh, by source_id, position, object or name."""
    columns = pairs(column, "--column", "rv=v_helio")
    opened().ingest_labels(paths, survey, columns=columns, clear=clear)


def withdraw(
    reason: Annotated[str, typer.Option(help="Kept in vac.withdrawals.")],
    paths: SomePaths = None,
    spectrum: SpectrumIds = None,
) -> None:
    """Take inputs or spectra out of the catalogue, and keep them out."""
    opened().withdraw(paths or (), spectra=spectrum or (), reason=reason)


def reinstate(paths: SomePaths = None, spectrum: SpectrumIds = None) -> None:
    """Put back what was withdrawn."""
    opened().reinstate(paths or (), spectra=spectrum or ())
