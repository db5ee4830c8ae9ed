"""The one way in for spectra, whatever their format or resolution."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from fibrecat.core.spectrum import Resolution, Spectrum
from fibrecat.ingest.readers.files import SPECTRUM_SUFFIXES, has_suffix
from fibrecat.ingest.readers.highres import Stated, read_high_resolution
from fibrecat.ingest.readers.lowres import UnknownLayoutError, open_spectra

__all__ = ["Spectra", "Stated", "holds_spectra", "open_file"]


@dataclass(frozen=True)
class Spectra:
    """An open file. `batches` tells its argument of each row that it leaves out.

    `notes` say what the user should know of a file that was read, such as an option to add.
    """

    count: int
    batches: Callable[[Callable[[str], None]], Iterator[list[Spectrum]]]
    is_export: bool = False
    notes: tuple[str, ...] = ()


def holds_spectra(path: Path) -> bool:
    """Whether a file found in a folder is worth opening."""
    ignored = path.name.lower().startswith(("readme", "manifest", "licence", "license"))
    return has_suffix(path, SPECTRUM_SUFFIXES) and not ignored


@contextmanager
def open_file(path: Path, stated: Stated) -> Iterator[Spectra]:
    with ExitStack() as stack:
        try:
            file = stack.enter_context(open_spectra(path))
        except UnknownLayoutError:
            one = replace(read_high_resolution(path, stated), resolution=Resolution.HIGH)
            found = Spectra(1, lambda _: iter([[one]]))
        else:
            found = Spectra(len(file), file.batches, file.is_export)
        yield found
