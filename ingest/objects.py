"""Tables that say which star each file is of."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath

import pandas as pd

from fibrecat.core.errors import BadInputError, naming
from fibrecat.core.progress import warn
from fibrecat.ingest.loader import Options
from fibrecat.ingest.readers.tables import Column, off_the_sky, read_table, require_columns

STAR = {
    "object": Column("object star", "text"),
    "source_id": Column("sourceid gaiasourceid gaiaid", "id"),
    "ra": Column("ra raj2000 radeg raicrs", "ra"),
    "dec": Column("dec decj2000 dej2000 decdeg dedeg deicrs", "dec"),
}
Tail = tuple[str, ...]


def objects_of(files: Sequence[Path], table: Path) -> dict[Path, Options]:
    """Each file's row: the one that gives the most of the end of its path."""
    rows, found = read_objects(table), {}
    for path in files:
        parts = _tail(path)
        tails = (parts[start:] for start in range(len(parts)))
        if (tail := next((tail for tail in tails if tail in rows), None)) is not None:
            found[path] = tail
    if unused := sorted(set(rows) - set(found.values())):
        example = PurePath(*unused[0])
        warn(f"{table}: {len(unused)} rows name none of these files, such as {example}")
    return {path: rows[tail] for path, tail in found.items()}


def read_objects(path: Path) -> dict[Tail, Options]:
    with naming(path):
        table = read_table(path, {"name": Column("name file filename path", "text"), **STAR})
        require_columns(table, "name")
        if ("ra" in table) != ("dec" in table) or not set(STAR) & set(table):
            raise BadInputError("needs a column object or source_id, or both ra and dec")
        table = table.dropna(subset="name").reindex(columns=["name", *STAR])
        unplaced = table[["ra", "dec"]].notna().any(axis=1) & off_the_sky(table)
        if unplaced.any():
            raise BadInputError(f"row {table.index[unplaced][0]}: ra and dec are not a position")
        rows: dict[Tail, Options] = {}
        for number, cells in table.assign(ra=table["ra"] % 360).astype(object).iterrows():
            star = {name: cells[name] for name in STAR if not pd.isna(cells[name])}
            if rows.setdefault(_tail(Path(cells["name"].replace("\\", "/"))), star) != star:
                raise BadInputError(f"row {number}: {cells['name']} is given two objects")
    return {tail: star for tail, star in rows.items() if star}


def _tail(path: Path) -> Tail:
    """Its parts, without any leading `..` or a suffix of compression."""
    whole = path.parent.resolve() / path.name if path.is_absolute() else path
    *folders, name = whole.parts or ("",)
    return *(part for part in folders if part != ".."), re.sub(r"\.(gz|bz2|xz)$", "", name)
