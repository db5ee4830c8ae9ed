"""Spectra from files, and from specutils."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from fibrecat.api.arguments import Paths, as_paths, spectrum_options
from fibrecat.core.errors import BadInputError, IncompleteError, describe
from fibrecat.core.progress import progress_bar, warn
from fibrecat.core.spectrum import Spectrum
from fibrecat.ingest import options
from fibrecat.ingest.folders import search_folders
from fibrecat.ingest.readers.chips import exposures, join
from fibrecat.ingest.readers.spectra import Stated, holds_spectra, open_file


def read(
    paths: Paths,
    *,
    resolving_power: float | None = None,
    frame: str | None = None,
    medium: str | None = None,
) -> list[Spectrum]:
    """The spectra in files or folders, in air, with the chips of each exposure joined.

    The options state what a file does not. If only some files or rows can be read, the
    `IncompleteError` holds their spectra as its `result`.
    """
    faults: list[str] = []
    stated = options.stated(spectrum_options(resolving_power, frame, medium))
    spectra = [s for batch in batches(as_paths(paths), stated, faults.append) for s in batch]
    if len(faults) == 1 and not spectra:
        raise BadInputError(faults[0])
    if faults:
        raise IncompleteError(faults, spectra)
    return spectra


def batches(
    paths: Sequence[Path], stated: Stated, on_fault: Callable[[str], None]
) -> Iterator[list[Spectrum]]:
    """A few at a time. What may be one chip of several comes last, after every file."""
    files, chips = search_folders(paths, holds_spectra), []
    if not files:
        on_fault(f"{paths[0]}: holds no file of spectra" if paths else "No file was named.")
    with progress_bar("Reading", len(files)) as advance:
        for path in files:
            for batch in _batches_of(path, stated, on_fault):
                chips += [spectrum for spectrum in batch if spectrum.exposure]
                yield [spectrum for spectrum in batch if not spectrum.exposure]
            advance(1)
    for group in exposures(chips):
        yield [join([chips[i] for i in group])]


def _batches_of(
    path: Path, stated: Stated, on_fault: Callable[[str], None]
) -> Iterator[list[Spectrum]]:
    try:
        with open_file(path, stated) as file:
            yield from file.batches(lambda fault: on_fault(f"{path}: left out {fault}"))
            for note in file.notes:
                warn(f"{path}: {note}")
    except (BadInputError, OSError) as error:
        on_fault(f"{path}: {getattr(error, 'strerror', None) or describe(error)}")
