"""The one way in for spectra, whatever their format or resolution."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fibrecat.core.errors import BadInputError, parsing
from fibrecat.core.spectrum import Spectrum
from fibrecat.ingest.readers.assembly import Assembler, Stated
from fibrecat.ingest.readers.contents import Contents, Row
from fibrecat.ingest.readers.files import (
    SPECTRUM_SUFFIXES,
    has_suffix,
    is_documentation,
    release_pages,
)
from fibrecat.ingest.readers.formats import open_contents
from fibrecat.ingest.readers.through_specutils import contents_of

__all__ = ["Spectra", "Stated", "from_specutils", "holds_spectra", "open_file", "read_spectrum"]

MAX_SPECTRA = 2_000_000
PIXELS_AT_A_TIME = 750_000
KIND = "a file of spectra"


class Spectra:
    """An open file, read a batch at a time so that its size does not matter."""

    def __init__(self, path: Path, contents: Contents, stated: Stated) -> None:
        if contents.count > MAX_SPECTRA:
            raise BadInputError(f"holds more than the limit of {MAX_SPECTRA} spectra")
        if not contents.count:
            raise BadInputError("holds no spectrum of a star")
        self.count, self.is_export = contents.count, contents.is_export
        self._contents = contents
        with parsing(KIND):
            self._assembler = Assembler(path, contents, stated)
            self._first = self._read(slice(0, 1), lambda _: None)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know, such as an option to add. Later rows may add to it."""
        return tuple(self._assembler.notes)

    def batches(self, on_fault: Callable[[str], None]) -> Iterator[list[Spectrum]]:
        """`on_fault` is told of each row that is left out."""
        if self.count == 1:
            yield self._first
            return
        size = 1 + PIXELS_AT_A_TIME // (len(self._first[0].flux) if self._first else 10_000)
        for start in range(0, self.count, size):
            with parsing(KIND):
                batch = self._read(slice(start, min(start + size, self.count)), on_fault)
            for array in self._contents.mapped:
                release_pages(array)
            yield batch

    def _read(self, part: slice, on_fault: Callable[[str], None]) -> list[Spectrum]:
        spectra = []
        for i, row in enumerate(self._contents.rows(part), part.start):
            named: Row = row if self.count == 1 else {"name": f"row {i + 1}"} | row
            try:
                spectra.append(self._assembler.spectrum(self._contents.pixels(i), named))
            except BadInputError as error:
                if self.count == 1:
                    raise
                on_fault(f"{named['name']}, which {error}")
        return spectra


def holds_spectra(path: Path) -> bool:
    """Whether a file found in a folder is worth opening."""
    return has_suffix(path, SPECTRUM_SUFFIXES) and not is_documentation(path)


@contextmanager
def open_file(path: Path, stated: Stated) -> Iterator[Spectra]:
    with open_contents(path) as contents:
        yield Spectra(path, contents, stated)


def read_spectrum(path: Path, stated: Stated | None = None) -> Spectrum:
    """The spectrum in a file that holds only one."""
    with open_file(path, stated or Stated()) as file:
        if file.count > 1:
            raise BadInputError(f"holds {file.count} spectra, where one is needed")
        return next(file.batches(lambda _: None))[0]


def from_specutils(spectrum: Any, stated: Stated) -> tuple[Spectrum, tuple[str, ...]]:
    """One of specutils' spectra as one of ours, and the notes on it."""
    file = Spectra(Path("spectrum"), contents_of(spectrum), stated)
    return next(file.batches(lambda _: None))[0], file.notes
