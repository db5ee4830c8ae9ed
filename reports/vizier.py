"""A release as VizieR takes it: files of bare records, and one ReadMe that describes them all.

The standard is https://vizier.unistra.fr/doc/catstd.htx.
"""

from collections.abc import Sequence
from pathlib import Path

from fibrecat.db.releases import Release
from fibrecat.reports.credits import Credits
from fibrecat.reports.formats import mrt
from fibrecat.reports.formats.fixed_width import Layout
from fibrecat.reports.formats.mrt import DOUBLE_RULE, LINE_LENGTH, RULE, wrapped

INDENT = " " * 4
DESCRIPTION = (
    "A value is rounded at the second significant digit of its uncertainty, where it has one. "
    "A blank is a missing value. Columns that say whether something holds have 1 for yes and 0 "
    "for no. A flags column is a sum of the values in flag_names.dat, and is 0 for a row that can "
    "be trusted. Tables join on source_id, spectrum_id and shot_id."
)


def write_records(layout: Layout, folder: Path) -> tuple[Path, Path]:
    """A table for VizieR, and the same records under a header of their own for a journal."""
    bare, headed = (folder / f"{layout.table.name}{suffix}" for suffix in (".dat", ".mrt"))
    with bare.open("wb") as for_vizier, headed.open("wb") as for_journal:
        for_journal.write(mrt.header(layout, headed.name))
        for records in layout.records():
            for_vizier.write(records)
            for_journal.write(records)
    return bare, headed


def readme(release: Release, credits: Credits, layouts: Sequence[Layout]) -> str:
    """The ReadMe. CDS adds the catalogue's number and its paper's bibcode."""
    files = {f"{layout.table.name}.dat": layout for layout in layouts}
    sections = [
        [
            *_title(release),
            *wrapped("ADC_Keywords: ", " ; ".join(credits.vizier_keywords), 14),
            *wrapped("Keywords: ", " - ".join(credits.keywords), 10),
        ],
        ["Abstract:", *wrapped(INDENT, release.abstract or release.title)],
        ["Description:", *wrapped(INDENT, DESCRIPTION)],
        _file_summary(files),
        *(mrt.byte_by_byte(layout, name) for name, layout in files.items()),
        ["Acknowledgements:", *wrapped(INDENT, credits.text)],
        ["References:", *(f"{INDENT}{paper!s:<32}{paper.bibcode}" for paper in credits.references)],
    ]
    end = "(End)" + f"{release.created_at:%Y-%m-%d}".rjust(LINE_LENGTH - len("(End)"))
    return "\n\n".join(map("\n".join, sections)) + f"\n{DOUBLE_RULE}\n{end}\n"


def _title(release: Release) -> list[str]:
    title = wrapped("", release.title)
    return [title[0], DOUBLE_RULE, *title, *wrapped(INDENT, release.authors), DOUBLE_RULE]


def _file_summary(files: dict[str, Layout]) -> list[str]:
    width = max(map(len, files))

    def entry(name: str, length: object, records: object, explanation: str) -> list[str]:
        label = f"{name:<{width}} {length:>5} {records:>9}  "
        return wrapped(label, explanation, len(label))

    lines = ["File Summary:", RULE, *entry(" FileName", "Lrecl", "Records", "Explanations"), RULE]
    lines += entry("ReadMe", LINE_LENGTH, ".", "This file")
    for name, layout in files.items():
        lines += entry(name, layout.record_length, layout.table.rows, layout.table.description)
    return [*lines, RULE]
