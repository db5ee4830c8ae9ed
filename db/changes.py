"""What has changed: notes for the next settling, and counts that date derived rows."""

from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum

from fibrecat.db.connection import Connection, scalar


class Subject(StrEnum):
    """What the ids in a note are of."""

    INPUTS = "inputs"
    SPECTRA = "spectra"
    SOURCES = "sources"


class Part(StrEnum):
    """`LOW_REVISED` is any change to low-resolution spectra other than the arrival of new ones."""

    SPECTRA = "spectra"
    LOW_REVISED = "low revised"
    LABELS = "labels"
    GAIA = "gaia"
    SURVEYS = "surveys"


def unsettle(connection: Connection, subject: Subject, ids: Iterable[int | None]) -> None:
    if known := [each for each in ids if each is not None]:
        query = "INSERT INTO store.unsettled (subject, ids) VALUES (%s, %b::bigint[])"
        connection.execute(query, [subject.value, known])


def is_unsettled(connection: Connection) -> bool:
    return bool(scalar(connection, "SELECT EXISTS (TABLE store.unsettled)"))


def take_unsettled(connection: Connection) -> dict[Subject, set[int]]:
    notes: dict[Subject, set[int]] = defaultdict(set)
    for subject, ids in connection.execute("DELETE FROM store.unsettled RETURNING subject, ids"):
        notes[Subject(subject)].update(ids)
    return notes


def count(connection: Connection, part: Part) -> None:
    connection.execute(
        """INSERT INTO store.changes VALUES (%s, 1)
           ON CONFLICT (subject) DO UPDATE SET count = changes.count + 1""",
        [part.value],
    )


def state(connection: Connection, *parts: Part) -> int:
    """A number that grows whenever one of these parts changes."""
    query = "SELECT coalesce(sum(count), 0) FROM store.changes WHERE subject = ANY(%s)"
    return int(scalar(connection, query, [part.value for part in parts]))
