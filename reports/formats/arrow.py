"""Parquet and CSV, which Arrow writes itself."""

from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from fibrecat.reports.formats.table import Table, joined_elements

FORMULA_STARTS = "=@\t\r-+"
FORMULA = r"^([=@\t\r]|[-+].*[^\d.eE+-])"


def write_parquet(table: Table, path: Path) -> None:
    fields = [field.with_metadata(vars(table.term(field.name))) for field in table.schema]
    schema = pa.schema(fields, {"description": table.description, **table.keywords})
    text = [field.name for field in fields if pa.types.is_string(field.type)]
    with pyarrow.parquet.ParquetWriter(path, schema, use_dictionary=text) as writer:
        for batch in table.batches():
            writer.write_batch(batch)


def write_csv(table: Table, path: Path) -> None:
    with path.open("wb") as stream:
        stream_csv(table, stream)


def stream_csv(table: Table, stream: IO[bytes]) -> None:
    """An empty field is NULL. Text that a spreadsheet would run gets a leading quote."""
    plain = all(name.replace("_", "").isalnum() for name in table.schema.names)
    options = pyarrow.csv.WriteOptions(include_header=not plain)
    if plain:
        stream.write(f"{','.join(table.schema.names)}\n".encode())
    schema = pa.schema(
        [(f.name, pa.string() if pa.types.is_list(f.type) else f.type) for f in table.schema]
    )
    with pyarrow.csv.CSVWriter(stream, schema, write_options=options) as writer:
        for batch in table.batches():
            writer.write_batch(pa.record_batch([_cells(c) for c in batch.columns], schema=schema))


def _cells(column: Any) -> Any:
    if pa.types.is_list(column.type):
        joined = joined_elements(column, ",", "NULL")
        return pc.binary_join_element_wise("{", joined, "}", "")
    if pa.types.is_string(column.type) and any(
        pc.any(pc.starts_with(column, first)).as_py() for first in FORMULA_STARTS
    ):
        return pc.replace_substring_regex(column, FORMULA, r"'\1")
    return column
