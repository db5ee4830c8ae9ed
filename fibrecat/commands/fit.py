"""`fibrecat fit`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from fibrecat.commands.common import (
    AsJson,
    FrameName,
    MediumName,
    ResolvingPower,
    print_table,
    stated,
)
from fibrecat.commands.query import saver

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
    from core.settings import load_settings
    from fibrecat.loose import LooseFits

    save = saver(out) if out else None
    fits = LooseFits(load_settings(), stated(resolving_power, frame, medium), plot)
    rows = fits.run(paths)
    if save and rows:
        from fibrecat.loose import as_table

        save(as_table(rows))
    if as_json:
        print(json.dumps(rows, indent=1))
    elif rows and not save:
        columns = [name for name in SHOWN if any(row.get(name) is not None for row in rows)]

        def cell(value: float | None, name: str) -> str:
            return "" if value is None else f"{value:.{SHOWN[name]}f}"

        lines = ([r["name"], *(cell(r.get(n), n) for n in columns), r["flag_names"]] for r in rows)
        print_table(["name", *columns, "flags"], lines)
    raise typer.Exit(fits.failed)
