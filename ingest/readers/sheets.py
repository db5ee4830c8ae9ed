"""The tables in a file, whatever its format, as named columns that are read on request."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fibrecat.core.errors import BadInputError, parsing
from fibrecat.ingest.readers import files, headers
from fibrecat.ingest.readers.aligned import with_cells_marked
from fibrecat.ingest.readers.astropy_tables import astropy_tables, described_beside
from fibrecat.ingest.readers.delimited import find_layout, read_cells, read_text
from fibrecat.ingest.readers.fields import Field, astropy_fields, fits_fields

MAX_ROWS = 30_000_000
Cells = dict[int, "pd.Series[Any]"]


@dataclass(frozen=True)
class Sheet:
    """`read` gives columns by place, in parts that are indexed by line or row number.

    `title` is what the table says of itself. `vectors` are columns with an array in each row.
    """

    fields: Sequence[Field]
    read: Callable[[Collection[int]], Iterator[Cells]]
    title: str = ""
    is_empty: bool = False
    vectors: Collection[int] = ()


@contextmanager
def open_sheets(path: Path, is_name: Callable[[str], bool]) -> Iterator[list[Sheet]]:
    """`is_name` knows the names by which a text table's header is found."""
    is_parquet, is_fits = files.head(path).startswith(b"PAR1"), files.is_fits(path)
    limit = files.MAX_TABLE_BYTES if is_fits or is_parquet else files.MAX_TEXT_BYTES
    with files.uncompressed(path, limit) as plain:
        if is_fits:
            with files.open_fits(plain) as hdus, parsing("a FITS table"):
                yield [_from_fits(hdu) for hdu in hdus if not hdu.is_image]
        elif is_parquet:
            with parsing("Parquet"):
                yield [_from_parquet(plain)]
        elif (
            found := astropy_tables(plain, with_ecsv=False) or described_beside(path, plain)
        ) is not None:
            yield [from_astropy(table) for table in found]
        else:
            yield _from_text(read_text(plain, MAX_ROWS), is_name)


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise BadInputError(f"has more than the limit of {MAX_ROWS} rows. Split it.")


def _from_fits(hdu: Any) -> Sheet:
    _check_rows(count := hdu.header["NAXIS2"])
    shapes = [hdu.columns.dtype[i].shape for i in range(len(hdu.columns))]
    # TOPCAT's colfits has one row, whose cells are the columns.
    is_on_its_side = count == 1 and len(set(shapes)) == 1 and len(shapes[0]) == 1

    def column(i: int) -> pd.Series[Any]:
        values = np.asarray(hdu.data.field(i)[0] if is_on_its_side else hdu.data.field(i))
        is_null = values == hdu.columns[i].null
        if hdu.header["XTENSION"] == "TABLE":  # Astropy reads a blank number as 0
            spelt = np.char.strip(np.asarray(hdu.data)[hdu.data.dtype.names[i]]).astype(str)
            is_null = np.isin(spelt, ["", str(hdu.columns[i].null).strip()])
        return _series(np.ma.masked_where(is_null, values))

    return Sheet(
        fits_fields(hdu),
        lambda places: iter([{i: column(i) for i in places}]),
        " ".join(headers.text(hdu.header, key) or "" for key in ("CDS-NAME", "EXTNAME")),
        count == 0,
        [] if is_on_its_side else [i for i, shape in enumerate(shapes) if shape],
    )


def from_astropy(table: Any) -> Sheet:
    _check_rows(len(table))
    return Sheet(
        astropy_fields(table),
        lambda places: iter([{i: _series(table.columns[i].data) for i in places}]),
        " ".join(str(table.meta.get(key, "")) for key in ("name", "ID", "description")),
        len(table) == 0,
        [i for i, column in enumerate(table.columns.values()) if column.ndim > 1],
    )


def _from_parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    _check_rows(count := file.metadata.num_rows)
    names = file.schema_arrow.names
    described = (file.schema_arrow.metadata or {}).get(b"table_meta_yaml", b"").decode()

    def read(places: Collection[int]) -> Iterator[Cells]:
        table = file.read([names[i] for i in places])
        frame = table.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
        frame = frame.convert_dtypes(dtype_backend="numpy_nullable")
        frame.index = pd.RangeIndex(1, count + 1)
        yield {i: frame[names[i]] for i in places}

    vectors = [i for i, field in enumerate(file.schema_arrow) if field.type.num_fields]
    return Sheet(_with_units([*map(Field, names)], described), read, "", count == 0, vectors)


def _with_units(fields: list[Field], yaml: str) -> list[Field]:
    """From the description that Astropy puts in ECSV and Parquet files."""
    if not yaml:
        return fields
    from astropy.table.meta import get_header_from_yaml

    with parsing("a table with a YAML header"):
        described = {c["name"]: c for c in get_header_from_yaml(yaml.splitlines())["datatype"]}
    return [replace(f, unit=str(described.get(f.name, {}).get("unit") or f.unit)) for f in fields]


def _from_text(text: str, is_name: Callable[[str], bool]) -> list[Sheet]:
    """VizieR puts every table of a download into one file."""
    starts = [0, *[found.start() for found in re.finditer(r"\n#Table\t", text)][1:]]
    if len(starts) == 1:
        return [_from_one_text(text, is_name)]
    sheets = []
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        try:
            sheets.append(_from_one_text(text[start:end], is_name, text.count("\n", 0, start)))
        except BadInputError:
            sheets.append(Sheet([], lambda _: iter([]), is_empty=True))
    return sheets


def _from_one_text(text: str, is_name: Callable[[str], bool], lines_above: int = 0) -> Sheet:
    layout = find_layout(text, is_name)
    if marked := with_cells_marked(text, layout):
        text, layout = marked, find_layout(marked, is_name)
    above = text.split("\n", layout.first)[: layout.first]
    yaml = [line[2:] for line in above[1:] if line.startswith("#") and not line.startswith("##")]
    fields = _with_units(layout.fields, "\n".join(yaml) if text.startswith("# %ECSV") else "")

    def read(places: Collection[int]) -> Iterator[Cells]:
        if len(layout.names) < layout.filled:
            raise BadInputError(
                f"names {len(layout.names)} columns, but its rows have {layout.filled}. Name each."
            )
        named = next(place for place in places if layout.names[place])
        for cells in read_cells(text, layout, places):
            # Tables that were joined end to end repeat their header.
            rows = cells[cells[named] != layout.names[named]]
            rows.index += lines_above
            yield {place: rows[place] for place in places}

    return Sheet(fields, read, " ".join(line for line in above if line.startswith("#Name")))


def _series(values: Any) -> pd.Series[Any]:
    """From an array that may be masked or big-endian. Rows count from 1."""
    data, rows = np.asarray(np.ma.getdata(values)), pd.RangeIndex(1, len(values) + 1)
    if data.dtype.kind in "iu":
        series = pd.Series(data.astype(np.int64), rows, dtype="Int64")
    elif data.dtype.kind == "S":
        series = pd.Series(np.char.decode(data, errors="replace"), rows)
    else:
        series = pd.Series(data.astype(float if data.dtype.kind == "f" else str), rows)
    return series.mask(np.ma.getmaskarray(values))
