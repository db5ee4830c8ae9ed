"""Describing the stellar models, and building new ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fibrecat.api.arguments import PathLike, Paths, as_path, as_paths
from fibrecat.core.errors import UsageError, naming

if TYPE_CHECKING:
    from fibrecat.analysis.synthesis.build import Build
    from fibrecat.analysis.synthesis.highres_build import RealStars
    from fibrecat.core.settings import Settings
    from fibrecat.core.spectrum import Spectrum


def describe_models(settings: "Settings | None" = None) -> dict[str, dict[str, Any]]:
    """The inputs, range and measured error of the models in use, by analysis."""
    from fibrecat.analysis.modelfile import read_about
    from fibrecat.analysis.registry import ANALYSES
    from fibrecat.core.settings import load_settings

    chosen = settings or load_settings()
    paths = {name: ANALYSES[name].job.model_of(chosen) for name in ("rv", "uves", "stars")}
    return {name: read_about(path) for name, path in paths.items() if path}


def build_galaxy(
    isochrones: Paths, dust: PathLike, out: PathLike, *, mend_mist: bool = False
) -> None:
    """Compute the model of `stars`, from isochrones and a map of reddening.

    `mend_mist` corrects the known offsets of MIST's isochrones, as in the shipped model.
    """
    from fibrecat.analysis.stars.galaxy import save_galaxy
    from fibrecat.analysis.stars.galaxy_build import cells_of, dust_of, mended_mist
    from fibrecat.ingest.readers.galaxy import read_dust, read_points

    files = as_paths(isochrones)
    points, reddening = read_points(files), read_dust(as_path(dust))
    cells = cells_of(mended_mist(points) if mend_mist else points)
    save_galaxy(as_path(out), cells, dust_of(reddening), [*files, as_path(dust)])


def build_models(
    out: PathLike,
    lines: Sequence[PathLike],
    *,
    lowres_atmospheres: PathLike | None = None,
    highres_atmospheres: Sequence[PathLike] = (),
    library: PathLike | None = None,
    library_fwhm: float = 2.5,
    library_labels: PathLike | None = None,
    sun: PathLike | None = None,
    standards: Mapping[str, Sequence[float]] | None = None,
    examples: Sequence[PathLike] = (),
    corrections: Sequence[PathLike] = (),
    nlte: PathLike | None = None,
    stars: int | None = None,
    cache: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> None:
    """Compute `lowres.npz`, `highres.npz` or both in `out`, from atmospheres and line lists.

    The arguments are the options of `fibrecat models build`. `standards` gives the Teff, log g,
    [Fe/H] and microturbulence of the star in each file.
    """
    from platformdirs import user_cache_path

    from fibrecat.analysis.synthesis.build import Build
    from fibrecat.analysis.synthesis.grid import Workshop
    from fibrecat.analysis.synthesis.highres_build import build_high_resolution
    from fibrecat.analysis.synthesis.linelists import read_line_lists
    from fibrecat.analysis.synthesis.sme import require_pysme
    from fibrecat.core.parallel import Pool

    require_pysme()
    if not (lowres_atmospheres or highres_atmospheres):
        raise UsageError("Give --lowres-atmospheres or --highres-atmospheres.")
    if standards and not sun:
        raise UsageError("--standard needs --sun.")
    folder = as_path(cache or user_cache_path("fibrecat") / "syntheses")
    lists, departures = as_paths(lines), as_path(nlte) if nlte else None
    build = Build(
        Workshop(folder, Pool(jobs, scheduler)), read_line_lists(lists), lists, departures, stars
    )
    if lowres_atmospheres:
        _low_resolution(
            build, as_path(lowres_atmospheres), library, library_fwhm, library_labels, as_path(out)
        )
    if highres_atmospheres:
        real = _real_stars(sun, standards or {}, as_paths(examples))
        build_high_resolution(
            build, as_paths(highres_atmospheres), as_paths(corrections), real, as_path(out)
        )


def _low_resolution(
    build: "Build",
    atmospheres: Path,
    library: PathLike | None,
    fwhm: float,
    labels: PathLike | None,
    out: Path,
) -> None:
    from fibrecat.analysis.synthesis.lowres_build import build_low_resolution
    from fibrecat.analysis.synthesis.lowres_library import Library
    from fibrecat.ingest.readers.references import read_library, read_precise_labels

    real, files = None, []
    if library:
        real = Library(
            *read_library(as_path(library)),
            fwhm,
            read_precise_labels(as_path(labels)) if labels else None,
        )
        files = as_paths([library, as_path(library).with_suffix(".csv"), *filter(None, [labels])])
    build_low_resolution(build, atmospheres, real, files, out)


def _real_stars(
    sun: PathLike | None, others: Mapping[str, Sequence[float]], examples: list[Path]
) -> "RealStars":
    from fibrecat.analysis.star import SUN, Star
    from fibrecat.analysis.synthesis.calibration import Standard
    from fibrecat.analysis.synthesis.highres_build import RealStars
    from fibrecat.ingest.readers.files import SPECTRUM_SUFFIXES, find_files, has_suffix

    known = {as_path(sun): SUN} if sun else {}
    for file, (teff, logg, feh, vmic) in others.items():
        known[as_path(file)] = replace(Star.typical(teff, logg, feh), vmic=vmic)
    standards = [Standard(_read(path), star) for path, star in known.items()]
    files = find_files(examples, lambda path: has_suffix(path, SPECTRUM_SUFFIXES))
    return RealStars(standards, list(map(_read, files)), [*known, *files])


def _read(path: Path) -> "Spectrum":
    from fibrecat.ingest.readers.spectra import read_spectrum

    with naming(path):
        return read_spectrum(path)
