"""The table formats that Astropy reads for us: VOTable, ECSV, Parquet and journals' text."""

import base64
import io
import re
import tempfile
import warnings
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from fibrecat.core.errors import BadInputError, parsing
from fibrecat.ingest.readers.files import head, without_compression

SIGNATURE_BYTES = 200_000


def astropy_tables(path: Path, *, with_ecsv: bool) -> list[Any] | None:
    """Each table in an uncompressed file, or None if it is of none of these formats."""
    start = head(path, SIGNATURE_BYTES)
    if re.search(rb"<(\w+:)?VOTABLE", start[:4096]):
        with parsing("a VOTable"), warnings.catch_warnings(action="ignore"):
            return _votables(path, start)
    if start.startswith(b"PAR1"):
        return [_read(path, "parquet", "Parquet")]
    if with_ecsv and b"%ECSV" in start[:20]:
        return [_read(path, "ascii.ecsv", "ECSV", fill_values=[("", "0"), ("null", "0")])]
    if re.search(rb"(?im)^Byte-by-byte Description of file", start):
        return [_read(path, "ascii.cds", "a journal's table with its data below its description")]
    if re.search(rb"(?m)\A(\s*\\.*\n|\s*\n)*\|.*\|\s*\n\|\s*(char|int|long|double|float)", start):
        return [_read(path, "ascii.ipac", "an IPAC table")]
    return None


def _read(path: Path, form: str, kind: str, **options: Any) -> Any:
    from astropy.table import Table

    if form.startswith("ascii"):
        options |= {"guess": False}
    with parsing(kind), warnings.catch_warnings(action="ignore"):
        return Table.read(path, format=form, **options)


def _votables(path: Path, start: bytes) -> list[Any]:
    from astropy.io import votable

    if re.search(rb"<(\w+:)?STREAM[^>]*\bhref", start):
        raise BadInputError("keeps its rows in another file. Name that file instead.")
    if re.search(rb"<(\w+:)?FITS\b", start):
        return _inline_fits(path)
    tables = []
    for element in votable.parse(path).iter_tables():
        tables.append(table := element.to_table(use_names_over_ids=True))
        table.meta |= {param.name.upper(): param.value for param in element.params}
    return tables


def _inline_fits(path: Path) -> list[Any]:
    """Astropy follows only links to FITS streams, and not those that the file holds itself."""
    from astropy.table import Table

    tables = []
    for element in ElementTree.parse(path).iterfind(".//{*}TABLE"):
        if (data := element.find(".//{*}FITS")) is not None:
            stream = io.BytesIO(base64.b64decode(data.findtext("{*}STREAM") or ""))
            tables.append(Table.read(stream, format="fits", hdu=int(data.get("extnum", 1))))
    return tables


def described_beside(path: Path, plain: Path) -> list[Any] | None:
    """A table from the CDS's archive, whose columns are described in the ReadMe beside it.

    `plain` is its uncompressed content.
    """
    readme, name = path.with_name("ReadMe"), re.escape(without_compression(path.name))
    if path == readme or not readme.is_file() or not readme.stat().st_size:
        return None
    pattern = rf"(?im)^Byte-by-byte Description of file:.*\b{name}\b"
    if not re.search(pattern.encode(), head(readme, SIGNATURE_BYTES)):
        return None
    with tempfile.TemporaryDirectory() as folder:  # Astropy finds the description by the name
        (named := Path(folder, without_compression(path.name))).symlink_to(plain.absolute())
        return [_read(named, "ascii.cds", "the table that ReadMe describes", readme=str(readme))]
