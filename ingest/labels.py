"""Ingest of reference values from other surveys."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fibrecat.core.errors import UsageError
from fibrecat.core.names import star_key
from fibrecat.db.bulk import copy_in
from fibrecat.db.connection import Connection
from fibrecat.ingest.loader import Content, Options, Stored
from fibrecat.ingest.readers.labels import read_labels
from fibrecat.ingest.tables import TableLoader, content_checksum

KIND = "labels "


def known_surveys(connection: Connection) -> dict[str, str]:
    """Each survey's name as it was first spelt, by `survey_key`."""
    query = """SELECT kind FROM store.inputs WHERE starts_with(kind, %(kind)s)
               UNION SELECT kind FROM store.files WHERE starts_with(kind, %(kind)s) ORDER BY 1"""
    names = [kind.removeprefix(KIND) for (kind,) in connection.execute(query, {"kind": KIND})]
    return {survey_key(name): name for name in names}


def survey_key(name: str) -> str:
    return " ".join(name.casefold().split())


@dataclass(frozen=True)
class LabelLoader(TableLoader):
    survey: str
    noun = "labels"

    @classmethod
    def of(cls, connection: Connection, survey: str) -> LabelLoader:
        if not (key := survey_key(survey)):
            raise UsageError("Give the survey a name.")
        return cls(known_surveys(connection).get(key, survey.strip()))

    @property
    def kind(self) -> str:
        return KIND + self.survey

    @contextmanager
    def read(self, connection: Connection, path: Path, options: Options) -> Iterator[Content]:
        def store(input_id: int) -> Stored:
            labels = read_labels(path, options)
            table = labels.table.rename(
                columns={"source_id": "given_id", "gaia_release": "given_release"}
            )
            table["object_key"] = table["object"].astype(object).map(star_key, na_action="ignore")
            rows = dict(table.items())
            copy_in(connection, "store.labels", rows, input_id=input_id, survey=self.survey)
            return Stored(len(table), labels.faults, labels.notes)

        checksum = content_checksum(path)
        yield Content(checksum, checksum, store)
