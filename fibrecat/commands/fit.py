"""`fibrecat fit`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from fibrecat.commands.common import (
    AsJson,
    FrameName,
    MediumName,
    ResolvingPower,
    stated,
)
from fibrecat.commands.output import print_table, saver

SHOWN = {"rv": 2, "shift": 2, "rv_err": 2, "teff": 0, "teff_err": 0, "logg": 2, "logg_err": 2}
SHOWN |= {"feh": 2, "feh_err": 2, "vsini": 1}


def fit(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Spectra of any kind that ingest reads.")
    ],
    as_json: AsJson = False,
    out: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Write the results to this table.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw data, model and masks here.")
    ] = None,
    resolving_power: ResolvingPower = None,
    frame: FrameName = None,
    medium: MediumName = None,
) -> None:
    """Measure the velocity and parameters of loose spectra, with no database."""
    from fibrecat.core.settings import load_settings
    from fibrecat.loose import LooseFits, as_table

    save = saver(out) if out else None
    fits = LooseFits(load_settings(), stated(resolving_power, frame, medium), plot)
    rows = fits.run(paths)
    if save and rows:
        save(as_table(rows))
    if as_json:
        print(json.dumps(rows, indent=1))
    elif rows and not save:
        _show(rows)
    raise typer.Exit(fits.failed)


def _show(rows: list[dict[str, Any]]) -> None:
    columns = [name for name in SHOWN if any(row.get(name) is not None for row in rows)]

    def cell(row: dict[str, Any], name: str) -> str:
        return "" if row.get(name) is None else f"{row[name]:.{SHOWN[name]}f}"

    lines = [[row["name"], *(cell(row, n) for n in columns), row["flag_names"]] for row in rows]
    print_table(["name", *columns, "flags"], lines)
