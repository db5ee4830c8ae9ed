"""VOTable 1.4, as TABLEDATA."""

from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import pyarrow as pa
import pyarrow.compute as pc

from fibrecat.reports.formats.table import Table, joined_elements, run_together
from fibrecat.reports.formats.units import for_vo

DATATYPES = {
    "bool": "boolean",
    "int16": "short",
    "int32": "int",
    "int64": "long",
    "float": "float",
    "double": "double",
    "string": "unicodeChar",
}
ROW, END_OF_ROW = "<TR><TD>", "</TD></TR>\n"
PLAIN = bytes(code for code in range(ord(" "), 256) if code not in b"&<>")
POSITIONAL = {"ra", "dec", "pmra", "pmdec", "parallax"}


def write_votable(table: Table, path: Path) -> None:
    epoch = f' epoch="J{table.keywords["EPOCH_YR"]}"' if "EPOCH_YR" in table.keywords else ""
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">',
        f'<RESOURCE><COOSYS ID="icrs" system="ICRS"{epoch}/>',
        f'<TABLE name={quoteattr(table.name)} nrows="{table.rows}">',
        f"<DESCRIPTION>{escape(table.description)}</DESCRIPTION>",
        *(_field(table, field) for field in table.schema),
        "<DATA><TABLEDATA>\n",
    ]
    with path.open("wb") as stream:
        stream.write("\n".join(lines).encode())
        for batch in table.batches():
            cells = map(_cells, batch.columns)
            rows = pc.binary_join_element_wise(*cells, "</TD><TD>", null_handling="replace")
            stream.write(run_together(pc.binary_join_element_wise(ROW, rows, END_OF_ROW, "")))
        stream.write(b"</TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>\n")


def _field(table: Table, field: Any) -> str:
    term, is_array = for_vo(table.term(field.name)), pa.types.is_list(field.type)
    attributes = {
        "name": field.name,
        "datatype": DATATYPES[str(field.type.value_type if is_array else field.type)],
        "arraysize": "*" if is_array or pa.types.is_string(field.type) else "",
        "unit": term.unit,
        "ucd": term.ucd,
        "ref": "icrs" if field.name in POSITIONAL else "",
    }
    listed = " ".join(f"{key}={quoteattr(value)}" for key, value in attributes.items() if value)
    return f"<FIELD {listed}><DESCRIPTION>{escape(term.description)}</DESCRIPTION></FIELD>"


def _cells(column: Any) -> Any:
    if pa.types.is_list(column.type):
        joined = joined_elements(column, " ", "NaN")
        column = pc.replace_substring(joined, "nan", "NaN")
    elif pa.types.is_string(column.type) and bytes(run_together(column)).translate(None, PLAIN):
        for character in "&<>":
            column = pc.replace_substring(column, character, escape(character))
        column = pc.replace_substring_regex(column, r"[\x00-\x08\x0b-\x1f]", "\ufffd")
    return column.cast(pa.string())
