"""`fibrecat models`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from fibrecat.commands.common import Jobs, Scheduler, group
from fibrecat.core.errors import UsageError, naming
from fibrecat.core.parallel import Pool

app = group("The stellar models that the analyses evaluate.")


@app.command()
def show() -> None:
    """Print the inputs, range and measured error of the models in use."""
    from fibrecat.analysis.modelfile import read_about
    from fibrecat.analysis.registry import ANALYSES
    from fibrecat.core.settings import load_settings

    settings = load_settings()
    about = {name: read_about(ANALYSES[name].job.model_of(settings)) for name in ("rv", "uves")}
    print(json.dumps(about, indent=1))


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
        Path | None, typer.Option(exists=True, help="Build the high-resolution model on these.")
    ] = None,
    library: Annotated[
        Path | None,
        typer.Option(exists=True, help="Real low-resolution stars that correct the model."),
    ] = None,
    library_fwhm: Annotated[float, typer.Option(min=1, help="Their line width in Å.")] = 2.5,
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
    nlte: Annotated[
        Path | None, typer.Option(exists=True, help="PySME departure coefficients for Fe.")
    ] = None,
    stars: Annotated[
        int | None, typer.Option(min=8, help="Syntheses in each model. Default: 240 and 1100.")
    ] = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keeps syntheses, so that a build resumes.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Compute the models with PySME, from atmospheres and line lists."""
    from platformdirs import user_cache_path

    from fibrecat.analysis.star import SUN, Star
    from fibrecat.analysis.synthesis.build import Build
    from fibrecat.analysis.synthesis.calibration import Standard
    from fibrecat.analysis.synthesis.correction import Library
    from fibrecat.analysis.synthesis.grid import Workshop
    from fibrecat.analysis.synthesis.linelists import read_line_lists
    from fibrecat.analysis.synthesis.lowres_build import build_low_resolution
    from fibrecat.analysis.synthesis.sme import require_pysme
    from fibrecat.core.spectrum import Spectrum
    from fibrecat.ingest.readers.files import SPECTRUM_SUFFIXES, find_files, has_suffix
    from fibrecat.ingest.readers.highres import read_high_resolution
    from fibrecat.ingest.readers.references import read_library

    def read(path: Path) -> Spectrum:
        with naming(path):
            return read_high_resolution(path)

    require_pysme()
    if not (lowres_atmospheres or highres_atmospheres):
        raise UsageError("Give --lowres-atmospheres or --highres-atmospheres.")
    if standard and not sun:
        raise UsageError("--standard needs --sun.")
    known = {sun: SUN} if sun else {}
    for text in standard or ():
        file, _, values = text.rpartition(":")
        try:
            known[Path(file)] = Star(*map(float, values.split(",")))
        except (TypeError, ValueError):
            raise UsageError(f"{text!r} is not FILE:TEFF,LOGG,FEH,VMIC.") from None
    standards = [Standard(read(path), star) for path, star in known.items()]
    files = find_files(example or (), lambda path: has_suffix(path, SPECTRUM_SUFFIXES))
    examples = [read(path) for path in files]

    workshop = Workshop(cache or user_cache_path("fibrecat") / "syntheses", Pool(jobs, scheduler))
    builder = Build(workshop, read_line_lists(lines), lines, nlte, stars)
    if lowres_atmospheres:
        real = Library(*read_library(library), library_fwhm) if library else None
        library_files = [library, library.with_suffix(".csv")] if library else []
        build_low_resolution(builder, lowres_atmospheres, real, library_files, out)
    if highres_atmospheres:
        builder.high_resolution(highres_atmospheres, standards, examples, [*known, *files], out)
