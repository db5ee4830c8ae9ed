"""FITS binary tables. Astropy would hold the whole table in memory, and lose some nulls."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fibrecat.core.arrays import Floats
from fibrecat.reports.formats.table import Extent, Table, as_ascii, ascii_text
from fibrecat.reports.formats.units import for_fits

BLOCK = 2880
CODES = {"i2": "I", "i4": "J", "i8": "K", "f4": "E", "f8": "D"}


def write_fits(table: Table, path: Path) -> None:
    from astropy.io import fits

    layouts = [_layout(field.type, table.extents[field.name]) for field in table.schema]
    row = np.dtype([(f"c{i}", dtype) for i, (dtype, _) in enumerate(layouts)])
    header = fits.BinTableHDU(name=table.name.upper()).header
    header.update(NAXIS1=row.itemsize, NAXIS2=table.rows, TFIELDS=len(layouts))
    header["LONGSTRN"] = "OGIP 1.0"
    for i, (name, (dtype, form)) in enumerate(zip(table.schema.names, layouts, strict=True), 1):
        term = for_fits(table.term(name))
        cards = {"TTYPE": ascii_text(name), "TFORM": form, "TUNIT": term.unit, "TUCD": term.ucd}
        header.update({f"{key}{i}": value for key, value in cards.items() if value})
        header[f"TCOMM{i}"] = ascii_text(term.description)
        if dtype.kind == "i" and table.extents[name].has_nulls:
            header[f"TNULL{i}"] = int(np.iinfo(dtype).min)
    header.update({key: ascii_text(value) for key, value in table.keywords.items()})
    header["DATASUM"], header["CHECKSUM"] = "0", "0" * 16

    primary = fits.PrimaryHDU()
    primary.add_checksum(when="")
    primary.writeto(path)
    with path.open("r+b") as stream:
        start = stream.seek(0, 2)
        stream.write(header.tostring().encode())
        checksum = _Checksum()
        for batch in table.batches():
            rows = np.empty(len(batch), row)
            for i, column in enumerate(batch.columns):
                if pa.types.is_list(column.type):
                    _pad_into(rows[f"c{i}"], column)
                else:
                    rows[f"c{i}"] = _values(column, row[i])
            stream.write(checksum.add(rows.view(np.uint8).data))
        stream.write(checksum.add(bytes(-stream.tell() % BLOCK)))
        header["DATASUM"] = str(checksum.value)
        checksum.add(header.tostring().encode())
        header["CHECKSUM"] = checksum.encoded()
        stream.seek(start)
        stream.write(header.tostring().encode())


def _layout(kind: Any, extent: Extent) -> tuple[np.dtype[Any], str]:
    size = max(int(extent.most), 1) if pa.types.is_string(kind) or pa.types.is_list(kind) else 1
    if pa.types.is_string(kind):
        return np.dtype(f"S{size}"), f"{size}A"
    if pa.types.is_boolean(kind):
        # Most readers take a null logical for true or false, but respect a null integer.
        return (np.dtype(">i2"), "I") if extent.has_nulls else (np.dtype("u1"), "L")
    if pa.types.is_list(kind):
        dtype, form = _layout(kind.value_type, extent)
        return np.dtype((dtype, (size,))), f"{size}{form}"
    dtype = np.dtype(kind.to_pandas_dtype()).newbyteorder(">")
    return dtype, CODES[dtype.str[1:]]


def _pad_into(cells: Floats, arrays: Any) -> None:
    """NaN fills up the shorter arrays."""
    elements = arrays.flatten().to_numpy(zero_copy_only=False)
    if elements.size == cells.size:
        cells[:] = elements.reshape(cells.shape)
        return
    ends = np.cumsum(arrays.value_lengths().fill_null(0))
    for cell, values in zip(cells, np.split(elements, ends[:-1]), strict=True):
        cell[: len(values)], cell[len(values) :] = values, np.nan


def _values(column: Any, dtype: np.dtype[Any]) -> Any:
    if dtype.kind == "S":
        return as_ascii(column).fill_null("").cast(pa.binary()).to_numpy(zero_copy_only=False)
    if dtype.kind == "u":
        return np.where(column.to_numpy(zero_copy_only=False), ord("T"), ord("F"))
    if dtype.kind == "i":
        column = column.cast(pa.int64()).fill_null(int(np.iinfo(dtype).min))
    return column.to_numpy(zero_copy_only=False)


class _Checksum:
    """The ones' complement sum of 32-bit words (FITS standard 4.0, appendix J)."""

    def __init__(self) -> None:
        self.value, self._length = 0, 0

    def add(self, data: bytes | memoryview) -> bytes | memoryview:
        words = np.frombuffer(data, ">u4", len(data) // 4)
        tail = int.from_bytes(bytes(data[words.nbytes :]).ljust(4, b"\0"))
        # Data that start within a word have their sum rotated, which the carries below complete.
        self.value += (int(words.sum(dtype=np.uint64)) + tail) << 8 * (-self._length % 4)
        self._length += len(data)
        while self.value >> 32:
            self.value = (self.value & 0xFFFFFFFF) + (self.value >> 32)
        return data

    def encoded(self) -> str:
        """Sixteen letters and digits that bring the sum to all ones."""
        columns = []
        for byte in (self.value ^ 0xFFFFFFFF).to_bytes(4, "big"):
            codes = [48 + byte // 4 + byte % 4, *[48 + byte // 4] * 3]
            for i in (0, 2):
                while not bytes(codes[i : i + 2]).isalnum():
                    codes[i], codes[i + 1] = codes[i] + 1, codes[i + 1] - 1
            columns.append(codes)
        text = bytes(code for codes in zip(*columns, strict=True) for code in codes).decode()
        return text[-1] + text[:-1]
