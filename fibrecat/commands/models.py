"""`fibrecat models`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from fibrecat.api.models import build_galaxy, build_models, describe_models
from fibrecat.commands.common import Jobs, Scheduler, group
from fibrecat.core.errors import UsageError

app = group("The stellar models that the analyses evaluate.")


@app.command()
def show() -> None:
    """Print the inputs, range and measured error of the models in use."""
    print(json.dumps(describe_models(), indent=1))


@app.command()
def build(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Receives lowres.npz and highres.npz.")],
    lines: Annotated[
        list[Path], typer.Option(exists=True, help="A line list. Later ones override earlier ones.")
    ],
    lowres_atmospheres: Annotated[
        Path | None, typer.Option(exists=True, help="Build the low-resolution model on these.")
    ] = None,
    highres_atmospheres: Annotated[
        list[Path] | None,
        typer.Option(exists=True, help="Build the high-resolution model on these."),
    ] = None,
    library: Annotated[
        Path | None,
        typer.Option(exists=True, help="Real low-resolution stars that correct the model."),
    ] = None,
    library_fwhm: Annotated[float, typer.Option(min=1, help="Their line width in Å.")] = 2.5,
    library_labels: Annotated[
        Path | None,
        typer.Option(exists=True, help="High-resolution labels of those stars, row for row."),
    ] = None,
    sun: Annotated[
        Path | None,
        typer.Option(exists=True, help="A solar spectrum at rest, to calibrate line data on."),
    ] = None,
    standard: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE:TEFF,LOGG,FEH,VMIC", help="Another star to calibrate on."),
    ] = None,
    example: Annotated[
        list[Path] | None,
        typer.Option(
            exists=True, help="Spectra, or a folder of them, that show where the model errs."
        ),
    ] = None,
    corrections: Annotated[
        list[Path] | None,
        typer.Option(exists=True, help="Published non-LTE corrections, for high resolution."),
    ] = None,
    nlte: Annotated[
        Path | None, typer.Option(exists=True, help="PySME departure coefficients for Fe.")
    ] = None,
    stars: Annotated[
        int | None, typer.Option(min=8, help="Syntheses in each model. Default: 900 and 2000.")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keeps syntheses, so that a build resumes.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Compute the models with PySME, from atmospheres and line lists."""
    build_models(
        out,
        lines,
        lowres_atmospheres=lowres_atmospheres,
        highres_atmospheres=highres_atmospheres or (),
        library=library,
        library_fwhm=library_fwhm,
        library_labels=library_labels,
        sun=sun,
        standards=dict(map(_standard, standard or ())),
        examples=example or (),
        corrections=corrections or (),
        nlte=nlte,
        stars=stars,
        cache=cache,
        jobs=jobs,
        scheduler=scheduler,
    )


@app.command()
def galaxy(
    isochrones: Annotated[
        list[Path], typer.Option(exists=True, help="A table or .npz of their points. May repeat.")
    ],
    dust: Annotated[Path, typer.Option(exists=True, help="A Galactic HEALPix map of E(B-V).")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="For the setting stars.model.")],
    mend_mist: Annotated[
        bool, typer.Option("--mend-mist", help="Correct the known offsets of MIST's isochrones.")
    ] = False,
) -> None:
    """Compute the model that gives distances."""
    build_galaxy(isochrones, dust, out, mend_mist=mend_mist)


def _standard(text: str) -> tuple[str, list[float]]:
    file, _, values = text.rpartition(":")
    try:
        teff, logg, feh, vmic = map(float, values.split(","))
    except ValueError:
        raise UsageError(f"{text!r} is not FILE:TEFF,LOGG,FEH,VMIC.") from None
    return file, [teff, logg, feh, vmic]
