"""The readers of many spectra, by the names that the loaders import."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fibrecat.core.errors import BadInputError
from fibrecat.core.spectrum import Resolution
from fibrecat.ingest.readers.spectra import Stated, open_file


class UnknownLayoutError(BadInputError):
    """The file holds one spectrum of high resolution."""


@contextmanager
def open_spectra(path: Path) -> Iterator[Any]:
    file: Any
    with open_file(path, Stated()) as file:
        file.resolution = file._first[0].resolution if file._first else Resolution.LOW
        if file.count == 1 and file.resolution is Resolution.HIGH and not file.is_export:
            raise UnknownLayoutError("is of high resolution")
        yield file
