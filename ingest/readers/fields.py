"""What a table says of its columns, in whichever format."""

import re
from dataclasses import dataclass
from typing import Any

from fibrecat.ingest.readers import headers

UNIT_AFTER = re.compile(
    r"(?<=\S)\s*(?:\(([^()]*)\)|\[([^\[\]]*)\]|_(kms|km_s|mps|deg|hours|mas|masyr|K))$"
)


@dataclass(frozen=True)
class Field:
    name: str
    unit: str = ""
    description: str = ""
    ucd: str = ""


def column_key(name: str) -> str:
    """`Teff (K)`, `TEFF` and `teff` are one name; so are `[Fe/H]`, `fe_h` and `feh`."""
    return re.sub(r"[\W_]", "", without_unit(name).lower())


def without_unit(name: str) -> str:
    return name.strip().removesuffix(found[0]) if (found := _unit_after(name)) else name.strip()


def unit_in(name: str) -> str:
    return (found[1] or found[2] or found[3] or "").strip() if (found := _unit_after(name)) else ""


def _unit_after(name: str) -> re.Match[str] | None:
    """The brackets of `log(g)` and `e_[Fe/H]` hold no unit."""
    found = UNIT_AFTER.search(name.strip())
    return None if found and re.fullmatch(r"(?i)\W+(g|teff|(fe|m)/h)\W+", found[0]) else found


def fits_fields(hdu: Any) -> list[Field]:
    header = hdu.header
    return [
        Field(
            name or "",
            headers.text(header, f"TUNIT{n}") or unit_in(name or ""),
            headers.text(header, f"TCOMM{n}") or headers.comment(header, f"TTYPE{n}"),
            headers.text(header, f"TUCD{n}") or "",
        )
        for n, name in enumerate(hdu.columns.names, 1)
    ]


def astropy_fields(table: Any) -> list[Field]:
    return [
        Field(
            name,
            str(column.info.unit or unit_in(name)),
            column.info.description or "",
            (column.info.meta or {}).get("ucd") or "",
        )
        for name, column in table.columns.items()
    ]
