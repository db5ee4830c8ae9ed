"""Stored spectra and fits, read through the relations that members can see."""

from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from psycopg import sql

from fibrecat.analysis.registry import FITTERS, Fitter
from fibrecat.analysis.rv.result import Result
from fibrecat.analysis.uves.parameters import Parameters
from fibrecat.api.fits import DETAILS, Fit
from fibrecat.core.checksums import file_checksum
from fibrecat.core.errors import UsageError
from fibrecat.core.settings import Settings
from fibrecat.core.spectrum import Frame, Resolution, Spectrum
from fibrecat.db.bulk import array_cursor
from fibrecat.db.connection import Connection, scalar

RESULTS = {Resolution.LOW: Result, Resolution.HIGH: Parameters}


def _rows(connection: Connection, query: sql.Composed, *values: object) -> list[dict[str, Any]]:
    cursor = array_cursor(connection).execute(query, values)
    names = [column.name for column in cursor.description or ()]
    return [dict(zip(names, row, strict=True)) for row in cursor]


def _made(kind: Any, row: dict[str, Any]) -> Any:
    return kind(**{field.name: row[field.name] for field in fields(kind) if field.name in row})


def stored_spectra(connection: Connection, schema: str, key: str, value: int) -> list[Spectrum]:
    query = sql.SQL(
        """SELECT s.*, d.* FROM {0}.spectra AS s JOIN {0}.spectrum_data AS d USING (spectrum_id)
           WHERE s.{1} = %s::bigint ORDER BY mjd, name"""
    ).format(sql.Identifier(schema), sql.Identifier(key))
    spectra = []
    for row in _rows(connection, query, value):
        row |= {"frame": Frame(row["frame"]), "resolution": Resolution(row["resolution"])}
        spectra.append(_made(Spectrum, row | {"wavelength": row["wavelength"].astype(float)}))
    return spectra


def stored_fit(connection: Connection, schema: str, spectrum_id: int, settings: Settings) -> Fit:
    if not (spectra := stored_spectra(connection, schema, "spectrum_id", spectrum_id)):
        raise UsageError(f"There is no spectrum {spectrum_id} in {schema}.spectra.")
    (spectrum,), analysis = spectra, FITTERS[spectra[0].resolution]
    query = sql.SQL(
        """SELECT f.*, solution, settings, revision, model_checksum FROM {0}.{1} AS f
           JOIN {0}.versions USING (version) JOIN vac.all_solutions USING (spectrum_id, version)
           WHERE spectrum_id = %s"""
    ).format(sql.Identifier(schema), sql.Identifier(str(analysis.table)))
    if not (rows := _rows(connection, query, spectrum_id)):
        raise UsageError(f"Spectrum {spectrum_id} has no fit: it is pending, or in vac.failures.")
    (row,) = rows
    for relation, kind in DETAILS.items():
        table = sql.Identifier(schema, relation)
        if scalar(connection, "SELECT to_regclass(%s)", table.as_string(connection)):
            query = sql.SQL("SELECT * FROM {} WHERE spectrum_id = %s ORDER BY element").format(
                table
            )
            details = _rows(connection, query, spectrum_id)
            row[relation] = tuple(_made(kind, each) for each in details)
    settings = _as_fitted(settings, analysis, row["settings"])
    result = _made(RESULTS[spectrum.resolution], row)
    return Fit(spectrum, result, settings, spectrum.good, _why_no_model(settings, analysis, row))


def _as_fitted(settings: Settings, analysis: Fitter, stored: dict[str, Any]) -> Settings:
    """With the version's choices. Its files are known only by checksum, so ours stand in."""
    choices = {key: value for key, value in stored.items() if "sha256:" not in str(value)}
    section = analysis.section(settings).model_copy(update=choices)
    return settings.model_copy(update={analysis.name: section})


def _why_no_model(settings: Settings, analysis: Fitter, row: dict[str, Any]) -> str | None:
    model = analysis.job.model_of(settings)
    if row["revision"] != str(analysis.job.REVISION):
        return f"was fitted by another revision of {analysis.name}, whose model this cannot draw."
    if model and _checksum(model) != row["model_checksum"]:
        return f"was fitted with another stellar model. Set {analysis.name}.model to that file."
    return None


@cache
def _checksum(model: Path) -> str:
    return file_checksum(model)
