"""Taking inputs and spectra out of the catalogue, and putting them back."""

from collections.abc import Collection, Sequence
from pathlib import Path

from psycopg import sql

from fibrecat.core.errors import UsageError
from fibrecat.db.changes import Subject, unsettle
from fibrecat.db.connection import Connection, scalar
from fibrecat.db.runs import operator
from fibrecat.db.statements import statement

_AT_OR_UNDER = "(path = %(path)s OR starts_with(path, %(path)s || '/'))"


def _spelt(path: Path) -> dict[str, str]:
    """As ingest records it. The file may be gone by now."""
    whole = path.resolve() if path.is_dir() else path.absolute().parent.resolve() / path.name
    return {"path": str(whole).rstrip("/")}


def withdraw(
    connection: Connection, paths: Sequence[Path], spectrum_ids: Collection[int], reason: str
) -> int:
    """Says how many withdrawals were recorded. What is out already needs none."""
    if not reason.strip():
        raise UsageError("Give a reason.")
    insert = """INSERT INTO store.withdrawals (path, spectrum_id, reason, withdrawn_by)
                VALUES (%s, %s, %s, %s) RETURNING withdrawal_id"""
    out = {row[0] for row in connection.execute(statement("withdrawn_inputs"))}
    files = {name: held - out for path in paths for name, held in _files(connection, path).items()}
    files = {name: inputs for name, inputs in files.items() if inputs}
    for name, inputs in files.items():
        withdrawal = scalar(connection, insert, name, None, reason, operator(connection))
        query = "INSERT INTO store.withdrawn_inputs SELECT unnest(%s::integer[]), %s"
        connection.execute(query, [list(inputs), withdrawal])
        unsettle(connection, Subject.INPUTS, inputs)
    spectra = [i for i in dict.fromkeys(spectrum_ids) if not _holding_out(connection, [i])]
    for spectrum_id in spectra:
        if not scalar(
            connection, "SELECT true FROM store.spectra WHERE spectrum_id = %s", spectrum_id
        ):
            raise UsageError(f"There is no spectrum {spectrum_id}.")
        connection.execute(insert, [None, spectrum_id, reason, operator(connection)])
    unsettle(connection, Subject.SPECTRA, spectra)
    return len(files) + len(spectra)


def _files(connection: Connection, path: Path) -> dict[str, set[int]]:
    """The inputs of each known file at or under a path."""
    query = f"""SELECT path, array_agg(input_id) FROM store.files
                WHERE input_id IS NOT NULL AND {_AT_OR_UNDER} GROUP BY path ORDER BY path"""
    if not (found := connection.execute(query, _spelt(path)).fetchall()):
        raise UsageError(f"{path}: has not been ingested. See vac.inputs for what has.")
    return {name: set(inputs) for name, inputs in found}


def _holding_out(connection: Connection, spectrum_ids: Sequence[int]) -> dict[int, str | None]:
    """The withdrawals that keep any of these spectra out, each with its path if it has one."""
    query = sql.SQL(
        """SELECT withdrawal_id, path FROM ({}) AS out JOIN store.withdrawals USING (withdrawal_id)
           WHERE out.spectrum_id = ANY(%s::bigint[])"""
    ).format(statement("withdrawn_spectra"))
    return dict(connection.execute(query, [list(spectrum_ids)]).fetchall())


def reinstate(connection: Connection, paths: Sequence[Path], spectrum_ids: Collection[int]) -> int:
    """Says how many withdrawals were lifted. A file answers to any path that it has had."""
    lifted: set[int] = set()
    for path in paths:
        lifted |= _of_file(connection, path)
    for spectrum_id in spectrum_ids:
        if not (found := _holding_out(connection, [spectrum_id])):
            raise UsageError(f"Spectrum {spectrum_id} is not withdrawn. See vac.withdrawals.")
        if all(found.values()):
            file = next(iter(found.values()))
            raise UsageError(f"Spectrum {spectrum_id} is out with all of {file}. Reinstate that.")
        lifted |= {withdrawal for withdrawal, file in found.items() if file is None}
    spectra = connection.execute(
        """UPDATE store.withdrawals SET reinstated_at = now(), reinstated_by = %s
           WHERE withdrawal_id = ANY(%s) RETURNING spectrum_id""",
        [operator(connection), list(lifted)],
    )
    unsettle(connection, Subject.SPECTRA, [row[0] for row in spectra])
    query = "SELECT input_id FROM store.withdrawn_inputs WHERE withdrawal_id = ANY(%s)"
    unsettle(connection, Subject.INPUTS, [row[0] for row in connection.execute(query, [[*lifted]])])
    return len(lifted)


def _of_file(connection: Connection, path: Path) -> set[int]:
    held = f"SELECT input_id FROM store.files WHERE {_AT_OR_UNDER}"
    own = connection.execute(
        f"""SELECT withdrawal_id FROM store.withdrawals
            LEFT JOIN store.withdrawn_inputs USING (withdrawal_id)
            WHERE reinstated_at IS NULL AND ({_AT_OR_UNDER} OR input_id IN ({held}))""",
        _spelt(path),
    )
    found = {row[0] for row in own}
    query = f"SELECT spectrum_id FROM store.sightings WHERE input_id IN ({held})"
    spectra = [row[0] for row in connection.execute(query, _spelt(path))]
    others = _holding_out(connection, spectra)
    # Spectra that were withdrawn one by one stay out, unless nothing else is meant.
    found |= {withdrawal for withdrawal, file in others.items() if file}
    if not (found or others):
        raise UsageError(f"{path}: is not withdrawn. See vac.withdrawals.")
    return found or set(others)
