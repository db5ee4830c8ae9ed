"""Opening files that may be compressed, empty, cut short or too large."""

import bz2
import gzip
import lzma
import mmap
import os
import re
import tempfile
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from fibrecat.core.errors import BadInputError, parsing

FITS_SUFFIXES = {".fits", ".fit", ".fts", ".fz"}
TEXT_SUFFIXES = {".txt", ".dat", ".csv", ".tsv", ".asc", ".ascii", ".ecsv", ".tab", ".tbl", ".mrt"}
TABLE_SUFFIXES = {".vot", ".votable", ".xml", ".parquet", *TEXT_SUFFIXES, *FITS_SUFFIXES}
SPECTRUM_SUFFIXES = {".s", ".spec", *TABLE_SUFFIXES}
FITS_BLOCK = 2880
MB = 10**6
MAX_SPECTRUM_BYTES = 200 * MB
MAX_TEXT_BYTES = 2000 * MB  # text and VOTables are held in memory
MAX_TABLE_BYTES = 8000 * MB
MAX_MAPPED_BYTES = 100_000 * MB  # FITS files of spectra, which are read in parts
MAX_COMPRESSION = 200  # real tables and spectra shrink by less than 30 times
COMPRESSED = "a compressed file; it may be truncated"
Opener = Callable[[Path], IO[bytes] | gzip.GzipFile]
_DECOMPRESSORS: dict[bytes, Opener] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZh": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}


def _decompressor(path: Path) -> Opener | None:
    with path.open("rb") as stream:
        start = stream.read(8)
    return next((f for magic, f in _DECOMPRESSORS.items() if start.startswith(magic)), None)


def head(path: Path, size: int = 4096) -> bytes:
    """The start of a file's content, decompressed if need be."""
    opener = _decompressor(path)
    with opener(path) if opener else path.open("rb") as stream, parsing(COMPRESSED):
        if not (start := stream.read(size)):
            raise BadInputError("is empty")
    return start


def is_fits(path: Path) -> bool:
    return head(path).startswith(b"SIMPLE  =")


@contextmanager
def uncompressed(path: Path, limit: int) -> Iterator[Path]:
    """The file itself, or a scratch copy if it is compressed."""
    _check_size(size := path.stat().st_size, limit)
    if (opener := _decompressor(path)) is None:
        yield path
        return
    with tempfile.NamedTemporaryFile() as copy, opener(path) as stream:
        while True:
            with parsing(COMPRESSED):
                if not (block := stream.read(16 * MB)):
                    break
            copy.write(block)
            _check_size(copy.tell(), limit)
            if copy.tell() > 50 * MB + MAX_COMPRESSION * size:
                raise BadInputError(f"expands more than {MAX_COMPRESSION} times, which data do not")
        copy.flush()
        yield Path(copy.name)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise BadInputError(f"holds more than the limit of {limit // MB} MB")


@contextmanager
def open_fits(path: Path) -> Iterator[Any]:
    """An uncompressed FITS file's HDUs, after checking that it is all there."""
    from astropy.io import fits

    # Closing the HDUs themselves would make Astropy copy every mapped column into memory.
    # Warnings are off because archives are full of non-standard cards.
    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        with parsing("FITS"):
            hdus = fits.open(stream, lazy_load_hdus=True)
            for hdu in hdus:  # Astropy would go round for ever after a negative size
                if (last := hdu.fileinfo())["datSpan"] < 0:
                    raise BadInputError("has a header that gives a negative size")
            _check_whole(stream, last, hdu)
        yield hdus


def _check_whole(stream: IO[bytes], place: dict[str, int], last: Any) -> None:
    """Some writers leave out the padding of the last block, and some add bytes after it."""
    end = place["datLoc"] + place["datSpan"]
    is_compressed = hasattr(last, "compression_type")  # whose size is that of its image
    padding = FITS_BLOCK - 1 if is_compressed else -last.size % FITS_BLOCK
    missing = end - stream.seek(0, os.SEEK_END)
    stream.seek(end)
    if missing > padding or ((after := stream.read(8)) and b"XTENSION".startswith(after)):
        raise BadInputError("is truncated")


def release_pages(array: object) -> None:
    """Drop what has been read of the file that an array maps, or it would count as our memory."""
    while isinstance(array, np.ndarray):
        array = array.base
    if isinstance(array, mmap.mmap):
        array.madvise(mmap.MADV_DONTNEED)


def without_compression(name: str) -> str:
    return re.sub(r"(?i)\.(gz|bz2|xz)$", "", name)


def has_suffix(path: Path, suffixes: Collection[str]) -> bool:
    """In any letter case, and with or without a compression suffix after it."""
    return Path(without_compression(path.name).lower()).suffix in suffixes


def is_documentation(path: Path) -> bool:
    return path.name.lower().startswith(("readme", "manifest", "licence", "license"))


def find_files(paths: Sequence[Path], belongs: Callable[[Path], bool]) -> list[Path]:
    """Named files, and matching ones under named folders. Hidden files are copies under way."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        for file in sorted(path.rglob("*")):
            hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            if not hidden and belongs(file) and not file.is_dir():
                found.append(file)
    return list(dict.fromkeys(file.absolute().parent.resolve() / file.name for file in found))
