"""Which spectrum stands for each observation, and which are joined as chips of one exposure."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

from psycopg import sql

from fibrecat.core.progress import warn
from fibrecat.db import changes
from fibrecat.db.changes import Part
from fibrecat.db.connection import Connection
from fibrecat.db.spectra import Keyed, Origin, load_spectra, store_spectra
from fibrecat.db.statements import statement
from fibrecat.ingest.readers.chips import exposures, join

LISTED = 10
_CHOSEN = "input_id, second_input_id, name, exposure, given_id, given_release"


@dataclass(frozen=True)
class Shift:
    """A spectrum that has come into the catalogue or gone out of it."""

    spectrum_id: int
    resolution: str
    source_id: int | None
    has_come: bool


def choose(
    connection: Connection, input_ids: Collection[int], spectrum_ids: Collection[int]
) -> tuple[list[int], list[Shift]]:
    """Redo the choice around some inputs and spectra.

    Returns the spectra that it looked at, and those current ones that it dropped.
    """
    _find_scope(connection, input_ids, spectrum_ids)
    connection.execute(statement("choose"))
    _drop_withdrawn(connection)
    _report_disagreements(connection, input_ids)
    if _join_chips(connection):
        _drop_withdrawn(connection)
    connection.execute("DELETE FROM wanted WHERE unfit IS NOT NULL")
    dropped = connection.execute(
        """WITH gone AS (
               DELETE FROM store.chosen
               WHERE spectrum_id IN (TABLE scope EXCEPT SELECT spectrum_id FROM wanted) RETURNING *)
           SELECT spectrum_id, resolution, source_id, false
           FROM gone JOIN store.spectra USING (spectrum_id) WHERE is_current"""
    ).fetchall()
    renamed = """SELECT EXISTS (
        SELECT FROM wanted AS w JOIN store.chosen AS c USING (spectrum_id)
        JOIN store.labels AS l ON l.name IN (w.name, c.name) WHERE w.name <> c.name)"""
    if connection.execute(renamed, prepare=False).fetchone() == (True,):
        changes.count(connection, Part.LABELS)  # labels are matched by name
    new, old = (", ".join(f"{t}.{c}" for c in _CHOSEN.split(", ")) for t in ("excluded", "chosen"))
    # Linking follows. It mostly finds the given id, and then need not rewrite the row.
    connection.execute(
        f"""INSERT INTO store.chosen (spectrum_id, source_id, {_CHOSEN})
            SELECT spectrum_id, given_id, {_CHOSEN} FROM wanted ORDER BY spectrum_id
            ON CONFLICT (spectrum_id) DO UPDATE SET ({_CHOSEN}) = ({new})
            WHERE ({old}) IS DISTINCT FROM ({new})"""
    )
    scope = [row[0] for row in connection.execute("TABLE scope", prepare=False)]
    connection.execute("DROP TABLE scope, wanted")
    return scope, [Shift(*row) for row in dropped]


def _find_scope(
    connection: Connection, input_ids: Collection[int], spectrum_ids: Collection[int]
) -> None:
    connection.execute("CREATE TEMP TABLE scope (spectrum_id bigint) ON COMMIT DROP")
    connection.execute(
        """WITH named AS (
               SELECT * FROM store.spectra WHERE spectrum_id = ANY(%(spectra)b::bigint[]))
           INSERT INTO scope
           SELECT spectrum_id FROM store.sightings WHERE input_id = ANY(%(inputs)b::bigint[])
           UNION SELECT spectrum_id FROM named
           UNION SELECT g.spectrum_id FROM named JOIN store.sightings AS g
                        ON g.input_id = named.second_input_id
           UNION SELECT s.spectrum_id FROM named JOIN store.spectra AS s USING (shot_id)""",
        {"inputs": list(input_ids), "spectra": list(spectrum_ids)},
        prepare=False,
    )
    connection.execute("ANALYZE scope")
    while connection.execute(statement("widen_scope"), prepare=False).rowcount:
        pass


def _drop_withdrawn(connection: Connection) -> None:
    query = sql.SQL("DELETE FROM wanted WHERE spectrum_id IN (SELECT spectrum_id FROM ({}) AS out)")
    connection.execute(query.format(statement("withdrawn_spectra")), prepare=False)


def _report_disagreements(connection: Connection, input_ids: Collection[int]) -> None:
    pairs = connection.execute(
        statement("disagreements"), {"ids": [*input_ids]}, prepare=False
    ).fetchall()
    for loser, winner, count in pairs[:LISTED]:
        warn(f"{loser}: {count} of its spectra differ in a newer file, which holds: {winner}")
    if len(pairs) > LISTED:
        warn(f"So it is for {len(pairs) - LISTED} more pairs of files.")


def _join_chips(connection: Connection) -> bool:
    """Put joined spectra in place of their parts, and say whether there were any."""
    candidates = connection.execute(
        """SELECT exposure, array_agg(ARRAY[spectrum_id, input_id] ORDER BY name, observation),
                  array_agg(name ORDER BY name, observation)
           FROM wanted WHERE exposure IS NOT NULL GROUP BY exposure HAVING count(*) > 1""",
        prepare=False,
    ).fetchall()
    joins: dict[str, list[object]] = defaultdict(list)
    for exposure, pairs, names in candidates:
        ids, inputs = zip(*pairs, strict=True)
        loaded = zip(load_spectra(connection, ids), names, strict=True)
        chips = [replace(chip, name=name, exposure=exposure) for chip, name in loaded]
        for group in exposures(chips):
            if len(group) > 1:
                whole = join([chips[i] for i in group])
                origin = Origin(inputs[group[0]], inputs[group[1]])
                ((whole_id,), _) = store_spectra(connection, [Keyed.of(whole)], origin)
                joins["parts"] += [ids[i] for i in group]
                joins["wholes"].append(whole_id)
                joins["firsts"].append(ids[group[0]])
                joins["seconds"].append(origin.second_input_id)
                joins["names"].append(whole.name)
    if joins:
        connection.execute(statement("join_chips"), joins, prepare=False)
    return bool(joins)
