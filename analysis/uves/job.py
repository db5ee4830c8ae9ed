"""The `uves` analysis, as the worker sees it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING

from analysis import modelfile, zero_points
from analysis.uves import parallax
from core.settings import Settings
from core.spectrum import Spectrum
from db.bulk import copy_in
from db.connection import Connection

if TYPE_CHECKING:
    from analysis.uves.fit import Fit
    from analysis.uves.parameters import Parameters


def model_of(settings: Settings) -> Path:
    return settings.uves.model or modelfile.HIGH_RESOLUTION


def batch_size(settings: Settings) -> int:
    return 1 if settings.uves.engine == "sme" else 8


def fitter(settings: Settings) -> Callable[[Spectrum], tuple["Fit | None", "Parameters"]]:
    from analysis.uves.fit import fit_spectrum
    from analysis.uves.model import load_model
    from analysis.uves.parameters import summarise

    model, polish = load_model(model_of(settings)), None
    if settings.uves.engine == "sme":
        from analysis.synthesis.engine import sme_engine

        polish = sme_engine(model_of(settings), settings.uves)

    def fit(spectrum: Spectrum) -> tuple["Fit | None", "Parameters"]:
        found = fit_spectrum(spectrum, model, settings.uves, polish)
        return found, summarise(found, spectrum, model, settings.uves)

    return fit


def analyser(settings: Settings) -> Callable[[Sequence[Spectrum]], list["Parameters"]]:
    fit = fitter(settings)
    return lambda spectra: [fit(spectrum)[1] for spectrum in spectra]


def check(settings: Settings, spectrum: Spectrum) -> None:
    """Refuse, at ingest, a spectrum that could not be fitted."""
    from analysis.uves.model import load_model
    from analysis.uves.parameters import check_coverage

    check_coverage(spectrum, load_model(model_of(settings)))


def settle(connection: Connection, version: int) -> None:
    zero_points.measure(connection, "uves_parameters", version)
    _add_parallax_solutions(connection, version)


def _add_parallax_solutions(connection: Connection, version: int) -> None:
    """For stars whose parallax is good to 10% and shows no sign of a companion."""
    columns = ", ".join(field.name for field in fields(parallax.Evidence))
    rows = connection.execute(
        f"""SELECT spectrum_id, gaia_release, {columns}
            FROM store.uves_parameters AS u JOIN store.spectrum_links USING (spectrum_id)
            JOIN store.gaia_sources AS g USING (source_id, gaia_release)
            WHERE version = %s AND ({columns}) IS NOT NULL
              AND parallax > 10 * parallax_err AND coalesce(ruwe, 1) < 1.4
              AND NOT EXISTS (SELECT FROM store.parallax_solutions AS p
                              WHERE (p.version, p.spectrum_id, p.gaia_release)
                                  = (u.version, u.spectrum_id, g.gaia_release))""",
        [version],
    )
    solved = [
        {"spectrum_id": spectrum_id, "gaia_release": release}
        | asdict(parallax.solve(parallax.Evidence(*evidence)))
        for spectrum_id, release, *evidence in rows
    ]
    if solved:
        table = {name: [row[name] for row in solved] for name in solved[0]}
        copy_in(connection, "store.parallax_solutions", table, version=version)
