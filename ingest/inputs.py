"""Inputs: whether a file's content is new, and what it supersedes."""

from pathlib import Path

from psycopg.types.json import Jsonb

from fibrecat.db.connection import Connection, lock, scalar
from fibrecat.db.spectra import supersede
from fibrecat.ingest.loader import Content, Loader, Stored


def store_input(
    connection: Connection, loader: Loader, path: Path, content: Content
) -> tuple[int, Stored | None]:
    """The input that the file is, and what was stored if that input is new."""
    lock(connection, content.checksum)
    settings = Jsonb({**loader.settings, **content.context})
    query = "SELECT input_id FROM store.files WHERE kind = %s AND path = %s"
    previous = scalar(connection, query, loader.kind, str(path))
    input_id = scalar(
        connection,
        """SELECT max(input_id) FROM store.inputs
           WHERE checksum = %s AND kind = %s AND settings = %s AND (is_current OR input_id = %s)""",
        *(content.checksum, loader.kind, settings, previous),
    )
    if previous not in (None, input_id) and not _has_copy(connection, previous, path):
        retire(connection, "input_id = %s", previous)
    if input_id is not None:
        content.if_known(input_id)
        return input_id, None
    retire(connection, "checksum = %s AND kind = %s", content.checksum, loader.kind)
    input_id = scalar(
        connection,
        """INSERT INTO store.inputs (kind, path, checksum, settings) VALUES (%s, %s, %s, %s)
           RETURNING input_id""",
        *(loader.kind, str(path), content.checksum, settings),
    )
    return input_id, content.store(input_id)


def _has_copy(connection: Connection, input_id: int, path: Path) -> bool:
    query = "SELECT path FROM store.files WHERE input_id = %s AND path <> %s"
    return any(
        Path(other).exists() for (other,) in connection.execute(query, [input_id, str(path)])
    )


def retire(connection: Connection, condition: str, *parameters: object) -> None:
    """Supersede the current inputs that meet an SQL condition, and their spectra."""
    rows = connection.execute(
        f"""WITH old AS (UPDATE store.inputs SET is_current = false
                         WHERE is_current AND {condition} RETURNING input_id)
            SELECT spectrum_id FROM old JOIN store.spectra USING (input_id)
            UNION
            SELECT spectrum_id FROM old JOIN store.spectra ON second_input_id = old.input_id""",
        parameters,
    )
    supersede(connection, [row[0] for row in rows])
