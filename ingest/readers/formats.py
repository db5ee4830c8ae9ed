"""Telling which layout a file of spectra has."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fibrecat.core.errors import BadInputError, parsing
from fibrecat.ingest.readers import files
from fibrecat.ingest.readers.columns import from_astropy_tables, from_fits_tables
from fibrecat.ingest.readers.contents import Contents
from fibrecat.ingest.readers.desi import from_desi
from fibrecat.ingest.readers.hetdex_spectra import from_hetdex
from fibrecat.ingest.readers.images import from_images
from fibrecat.ingest.readers.surveys import from_galah, from_lamost, from_mapper, from_sdss
from fibrecat.ingest.readers.through_specutils import from_other_surveys

# Each gives None for a file that is not of its kind.
FITS_LAYOUTS = (from_hetdex, from_desi, from_lamost, from_mapper, from_sdss, from_galah)


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    if files.is_fits(path):  # which is mapped, and so takes no memory
        with files.uncompressed(path, files.MAX_MAPPED_BYTES) as plain, files.open_fits(plain) as h:
            with parsing("a FITS file of spectra"):
                contents = _from_fits(plain, h)
            yield contents
        return
    with files.uncompressed(path, files.MAX_SPECTRUM_BYTES) as plain:
        contents = _from_other(plain)
    yield contents


def _from_fits(path: Path, hdus: Any) -> Contents:
    first = next((hdu for hdu in hdus if hdu.size), hdus[0])
    plain = (from_images, from_fits_tables) if first.is_image else (from_fits_tables, from_images)
    for layout in (*FITS_LAYOUTS, *plain):
        if contents := layout(hdus):
            return contents
    if contents := from_other_surveys(path, hdus):
        return contents
    if first.is_image and first.size and "VOTMETA" not in first.header:
        raise BadInputError(
            f"holds an image of shape {first.shape} that is no spectrum with a wavelength scale "
            "(CRVAL1 and CDELT1, IRAF's WAT2 cards, or an extension of wavelengths)"
        )
    raise BadInputError("holds no 1-D image, and no table with wavelength and flux columns")


def _from_other(path: Path) -> Contents:
    from fibrecat.ingest.readers.astropy_tables import astropy_tables
    from fibrecat.ingest.readers.text_spectra import from_text

    if (tables := astropy_tables(path, with_ecsv=True)) is None:
        return from_text(path)
    with parsing("a table of spectra"):
        if contents := from_astropy_tables(tables):
            return contents
    names = ", ".join(tables[0].colnames[:12]) if tables else "none"
    raise BadInputError(f"has no columns of wavelength and flux. Its columns are: {names}.")
