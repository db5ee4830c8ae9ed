"""Creating a release: frozen, indexed copies of `vac`, in a schema of its name."""

import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from datetime import date

from psycopg import sql
from psycopg.types.json import Jsonb

from fibrecat.core import virus
from fibrecat.core.errors import FibrecatError, UsageError
from fibrecat.db.bulk import copy_in
from fibrecat.db.connection import Connection, scalar
from fibrecat.db.glossary import RELATIONS
from fibrecat.db.members import share_schema
from fibrecat.db.readiness import count_unfinished, refuse_unfinished
from fibrecat.db.releases import Release, find_release
from fibrecat.db.statements import statement
from fibrecat.db.status import Known
from fibrecat.db.views import document

_OF_SPECTRA = "spectrum_id IN (SELECT spectrum_id FROM {schema}.spectra)"
_OF_STARS = ("stars", "star_spectra", "star_abundances")
_OF_SHOTS = "shot_id IN (SELECT shot_id FROM {schema}.shots)"
# In the order of copying. Any other relation is limited by its spectra.
_CONDITIONS = {
    "spectra": "{dates} AND {shots} AND {instruments}",
    **dict.fromkeys(_OF_STARS, "true"),
    "shots": "{dates} AND {shots} AND {virus}",
    "footprints": _OF_SHOTS,
    "matches": _OF_SHOTS,
    "matched_fibres": _OF_SHOTS,
    "spectrum_labels": _OF_SPECTRA,
    "labels": "label_id IN (SELECT label_id FROM {schema}.spectrum_labels)",
    "versions": "is_current",
    "failures": _OF_SPECTRA + " AND version IN (SELECT version FROM {schema}.versions)",
    "candidate_runs": "run_id = (SELECT run_id FROM vac.candidates LIMIT 1)",
    "inputs": """starts_with(kind, 'gaia') AND is_current OR input_id IN (
        SELECT unnest(ARRAY[input_id, second_input_id]) FROM {schema}.spectra
        UNION SELECT input_id FROM {schema}.labels
        UNION SELECT input_id FROM {schema}.footprints)""",
    "zero_points": "true",
    "survey_offsets": "true",
    "flag_names": "true",
}
# Beside the key, and the source_id of any table that has one.
_INDEXES = {"stars": ['(floor("dec" * 60)::integer), ra'], "spectra": ["name"]}
# Coarse statistics serve until autovacuum makes its own, and take a tenth of the time.
_SETTINGS = """SET LOCAL default_statistics_target = 10;
    SET LOCAL fibrecat.publishing = on  -- see vac.without_folders"""
_CREATE_SCHEMA = """CREATE SCHEMA {schema};
    CREATE FUNCTION {schema}.refuse_change() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN RAISE 'release % cannot be changed', TG_TABLE_SCHEMA; END $$"""


@dataclass(frozen=True)
class Selection:
    """Dates are in UTC and inclusive. An empty list means no limit."""

    since: date | None = None
    until: date | None = None
    shots: tuple[int, ...] = ()
    instruments: tuple[str, ...] = ()

    @property
    def is_limited(self) -> bool:
        return self != Selection()

    def conditions(self) -> dict[str, sql.Composable]:
        def mjd(day: date) -> int:
            return (day - date(1858, 11, 17)).days

        def unless_empty(values: object, condition: str) -> sql.Composable:
            return sql.SQL(condition).format(values) if values else sql.SQL("true")

        names = [name.lower() for name in self.instruments]
        since = unless_empty(self.since and mjd(self.since), "mjd >= {}")
        until = unless_empty(self.until and mjd(self.until) + 1, "mjd < {}")
        return {
            "dates": since + sql.SQL(" AND ") + until,
            "shots": unless_empty(list(self.shots), "shot_id = ANY({})"),
            "instruments": unless_empty(names, "lower(instrument) = ANY({})"),
            "virus": sql.Literal(not names or virus.NAME.lower() in names),
        }


@dataclass(frozen=True)
class Credits:
    title: str = ""
    authors: str = ""
    abstract: str = ""


def create_release(
    connection: Connection,
    name: str,
    selection: Selection,
    credits: Credits,
    analyses: Iterable[Known],
    allow_pending: bool,
    analyse_stars: Callable[[Connection, str, list[int]], None],
) -> Release:
    """`analyse_stars` is given those of which a limited release has only some spectra."""
    name = name.lower()
    if not re.fullmatch(r"(?!pg_)[a-z][a-z0-9_]{0,39}", name):
        raise UsageError(f"{name!r} cannot name a release: use a letter, then letters, digits, _.")
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        connection.execute("LOCK store.alembic_version IN ROW SHARE MODE")  # against an upgrade
        connection.execute(_SETTINGS)
        if scalar(connection, "SELECT to_regnamespace(quote_ident(%s))", name):
            raise FibrecatError(f"{name} exists, and a release never replaces anything.")
        schema = sql.Identifier(name)
        connection.execute(sql.SQL(_CREATE_SCHEMA).format(schema=schema))
        first, *rest = dict.fromkeys([*_CONDITIONS, *(r for r in RELATIONS if RELATIONS[r].key)])
        if not (count := _copy(connection, name, first, selection)):
            raise FibrecatError("There are no spectra to release.")
        unfinished = {a.name: count_unfinished(connection, name, a) for a in analyses}
        if not allow_pending:
            refuse_unfinished(unfinished)
        if selection.is_limited and (partial := _partial_stars(connection, name)):
            analyse_stars(connection, name, partial)
        for relation in rest:
            _copy(connection, name, relation, selection)
        for script in ("sky", "spectrum_data", "functions"):
            connection.execute(statement(script, name))
        document(connection, name)
        share_schema(connection, name)
        limits = {key: str(value) for key, value in asdict(selection).items() if value}
        row = asdict(credits) | {"title": credits.title or f"fibrecat release {name}"}
        row |= {
            "selection": Jsonb(limits),
            "n_spectra": count,
            "n_pending": sum(map(sum, unfinished.values())),
        }
        copy_in(connection, "store.releases", {"name": [name]}, **row)
    return find_release(connection, name)


def _partial_stars(connection: Connection, name: str) -> list[int]:
    connection.execute(statement("own_stars", name))
    query = sql.SQL(
        """SELECT source_id FROM {} JOIN vac.stars USING (source_id) WHERE version IS NOT NULL
           EXCEPT SELECT source_id FROM pg_temp.stars ORDER BY 1"""
    )
    return [row[0] for row in connection.execute(query.format(sql.Identifier(name, "spectra")))]


def _copy(connection: Connection, name: str, relation: str, selection: Selection) -> int:
    """Returns the number of rows."""
    names = {
        "schema": sql.Identifier(name),
        "table": sql.Identifier(name, relation),
        "key": sql.SQL(", ").join(map(sql.Identifier, RELATIONS[relation].key)),
    }

    def run(command: str, **more: sql.Composable) -> int:
        return connection.execute(sql.SQL(command).format(**names, **more)).rowcount

    if relation in _OF_STARS and selection.is_limited:
        own = sql.SQL("TABLE {}").format(sql.Identifier("pg_temp", relation))
        source = statement("stars", name) if relation == "stars" else own
    else:
        query = sql.SQL("SELECT * FROM {view} WHERE " + _CONDITIONS.get(relation, _OF_SPECTRA))
        view = sql.Identifier("vac", relation)
        source = query.format(view=view, **names, **selection.conditions())
    rows = run("CREATE TABLE {table} AS {source}\nORDER BY {key}", source=source)
    run("ALTER TABLE {table} ADD PRIMARY KEY ({key})")
    empty = connection.execute(sql.SQL("TABLE {table} LIMIT 0").format(**names))
    by_star = {column.name for column in empty.description or ()} & {"source_id"}
    for columns in (*_INDEXES.get(relation, ()), *by_star - {RELATIONS[relation].key[0]}):
        run("CREATE INDEX ON {table} ({columns})", columns=sql.SQL(columns))
    run(
        """ANALYZE {table};
           CREATE TRIGGER frozen BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON {table}
           EXECUTE FUNCTION {schema}.refuse_change()"""
    )
    return rows
