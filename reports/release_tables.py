"""A release's relations, as tables on their way out."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from psycopg import sql

from fibrecat.db.connection import Connection, scalar
from fibrecat.db.glossary import RELATIONS
from fibrecat.db.releases import Release
from fibrecat.reports.formats.table import Table
from fibrecat.reports.spool import copy_out, spooled

OTHERS_DATA = {"labels", "spectrum_labels", "survey_offsets"}
# A release made under schema 0001 holds whole paths.
_INPUTS = """SELECT input_id, kind, regexp_replace(path, '.*/', '') AS path, checksum, settings,
                    is_current, ingested_at
             FROM {0} WHERE {1} OR NOT starts_with(kind, 'labels ')"""


def relations_in(connection: Connection, release: Release, with_labels: bool) -> list[str]:
    """The names of those that go out, in the glossary's order."""
    query = "SELECT tablename FROM pg_tables WHERE schemaname = %s"
    present = {row[0] for row in connection.execute(query, [release.name])}
    return [n for n in RELATIONS if n in present and (with_labels or n not in OTHERS_DATA)]


@contextmanager
def relation_table(
    connection: Connection, release: Release, name: str, scratch: Path, with_labels: bool
) -> Iterator[Table]:
    """One relation in the order of its key, read into a file under `scratch`."""
    relation, source = RELATIONS[name], sql.Identifier(release.name, name)
    key = sql.SQL(", ").join(map(sql.Identifier, relation.key))
    rows = sql.SQL(_INPUTS if name == "inputs" else "TABLE {0}").format(source, with_labels)
    keywords = {"RELEASE": release.name}
    if name == "stars":
        epoch = scalar(connection, sql.SQL("SELECT ref_epoch FROM {} LIMIT 1").format(source))
        keywords |= {"RADESYS": "ICRS", "EPOCH_YR": str(epoch)} if epoch else {}
    with copy_out(connection, sql.SQL("{} ORDER BY {}").format(rows, key)) as (schema, batches):
        if name == "candidates" and not with_labels:
            schema = schema.remove(schema.get_field_index("neighbour_feh"))
            batches = (batch.drop_columns("neighbour_feh") for batch in batches)
        with spooled(schema, batches, scratch) as replay:
            about = relation.description, release.title, release.authors
            yield Table(name, schema, replay, *about, keywords)
