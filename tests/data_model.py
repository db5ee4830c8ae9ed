"""Writes docs/data-model.md from the glossary: `python -m tests.data_model`."""

import tempfile
from pathlib import Path

from fibrecat.core.flags import MEANINGS
from fibrecat.db.connection import Database
from fibrecat.db.embedded import EmbeddedServer
from fibrecat.db.glossary import RELATIONS, define

PAGE = Path(__file__).parents[1] / "docs/data-model.md"
INTRODUCTION = """# Data model

Generated from `db/glossary.py`. Schema `vac` shows current spectra under the current versions. A
release is a schema with the same relations, less `runs`, `withdrawals` and those named `all_`.
Missing values are NULL.

| Function | Gives |
|---|---|
| `cone(ra, dec, radius_arcsec)` | the rows of `stars` in a cone, by index |
| `separation(ra1, dec1, ra2, dec2)` | the angle between two positions, in arcsec |
| `has_flag(flags, 'NAME')` | whether that flag is set; an unknown name is an error |
| `flag_list(flags)` | the names of the flags that are set |

## Flags

| Name | Value | Meaning |
|---|---|---|"""


def render(connection):
    lines = [
        INTRODUCTION,
        *(f"| `{f.name}` | {f.value} | {text} |" for f, text in MEANINGS.items()),
    ]
    for relation, about in RELATIONS.items():
        lines += ["", f"## {relation}", "", f"{about.description}."]
        if not relation.startswith("all_"):
            lines += ["", "| Column | Unit | UCD | Description |", "|---|---|---|---|"]
            for column in connection.execute(f"SELECT * FROM vac.{relation} LIMIT 0").description:
                term = define(column.name, relation)
                lines.append(f"| `{column.name}` | {term.unit} | {term.ucd} | {term.description} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        with Database(None, Path(home)).connect() as opened:
            PAGE.write_text(render(opened))
        EmbeddedServer(Path(home)).stop()
