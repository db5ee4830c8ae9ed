"""`fibrecat fit`."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import fibrecat
from fibrecat.commands.common import AsJson, FrameName, MediumName, ResolvingPower, pairs
from fibrecat.commands.output import print_table, saver
from fibrecat.core.errors import UsageError

if TYPE_CHECKING:
    from fibrecat.reports.formats.table import Table

SHOWN = {"rv": 2, "shift": 2, "rv_err": 2, "teff": 0, "teff_err": 0, "logg": 2, "logg_err": 2}
SHOWN |= {"feh": 2, "feh_err": 2, "alpha_fe": 2, "c_fe": 2, "vsini": 1}
Row = dict[str, Any]


def fit(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Spectra of any kind that ingest reads.")
    ],
    fix: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Hold a parameter. May be repeated."),
    ] = None,
    mask: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FROM-TO", help="Leave out these observed wavelengths, in Å. May be repeated."
        ),
    ] = None,
    as_json: AsJson = False,
    out: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Write the results to this table.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="DIR", help="Draw each fit here.")] = None,
    resolving_power: ResolvingPower = None,
    frame: FrameName = None,
    medium: MediumName = None,
) -> None:
    """Measure the velocity and parameters of loose spectra, with no database."""
    save, rows = saver(out) if out else None, []
    fixed, ranges = pairs(fix, "--fix", "logg=4.4"), [_range(text) for text in mask or ()]
    fits = fibrecat.fit_files(
        paths, fix=fixed, mask=ranges, resolving_power=resolving_power, frame=frame, medium=medium
    )
    stems: set[str] = set()
    try:
        for fitted in fits:
            rows.append(fitted.as_dict())
            if plot and fitted.shift is not None:
                plot.mkdir(parents=True, exist_ok=True)
                stem = re.sub(r"[^\w.+-]", "_", fitted.spectrum.name)[:200]
                stems.add(stem := f"{stem}-{len(rows)}" if stem in stems else stem)
                fitted.plot(plot / f"{stem}.png")
    except fibrecat.IncompleteError:
        _write(rows, save, as_json)
        raise
    _write(rows, save, as_json)


def _range(text: str) -> tuple[str, str]:
    if (found := re.fullmatch(r"\s*([\d.]+)\s*[-–:,]\s*([\d.]+)\s*", text)) is None:
        raise UsageError(f"--mask {text!r} is not like 5160-5190.")
    return found[1], found[2]


def _write(rows: list[Row], save: Callable[[Table], None] | None, as_json: bool) -> None:
    if save and rows:
        save(_as_table(rows))
    if as_json:
        print(json.dumps(rows, indent=1))
    elif rows and not save:
        _show(rows)


def _as_table(rows: list[Row]) -> Table:
    """With columns such as `na_fe` for the abundances. Those of single lines are only in JSON."""
    import pyarrow as pa

    from fibrecat.reports.formats.table import Table

    flat = [{k: v for k, v in row.items() if not isinstance(v, list)} for row in rows]
    for wide, row in zip(flat, rows, strict=True):
        for each in row.get("abundances", ()):
            name = f"{each['element'].lower()}_fe"
            name += "_lines" if name in row else ""
            wide |= {
                name: each["x_fe"],
                f"{name}_err": each["x_fe_err"],
                f"{name}_is_limit": each["is_limit"],
            }
    names = dict.fromkeys(name for row in flat for name in row)
    columns = {name: pa.array([row.get(name) for row in flat]) for name in names}
    for name, column in columns.items():
        if column.type == pa.null():
            is_text = name in ("object", "spectral_class")
            columns[name] = column.cast(pa.string() if is_text else pa.float64())
    return Table.in_memory("fits", pa.table(columns))


def _show(rows: list[Row]) -> None:
    columns = [name for name in SHOWN if any(row.get(name) is not None for row in rows)]

    def cell(row: Row, name: str, digits: int, limit: str) -> str:
        if row.get(name) is None:
            return ""
        return f"{'<' if row.get(limit) else ''}{row[name]:.{digits}f}"

    lines = [
        [
            row["name"],
            *(cell(row, n, SHOWN[n], f"{n}_is_limit") for n in columns),
            row["flag_names"],
        ]
        for row in rows
    ]
    print_table(["name", *columns, "flags"], lines)
    found = [{a["element"]: a for a in row.get("abundances", ())} for row in rows]
    if elements := list(dict.fromkeys(element for each in found for element in each)):
        print()
        lines = [
            [row["name"], *(cell(each.get(e, {}), "x_fe", 2, "is_limit") for e in elements)]
            for row, each in zip(rows, found, strict=True)
            if each
        ]
        print_table(["[X/Fe]", *elements], lines)
