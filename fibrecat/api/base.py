"""What the parts of `Catalogue` share: settings, a connection, and the record of each run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import Any, Self

from psycopg.errors import DeadlockDetected

from fibrecat.core.settings import Settings, load_settings
from fibrecat.db import changes
from fibrecat.db.connection import Connection, Database
from fibrecat.db.runs import recorded
from fibrecat.db.sessions import end_overruns


class Base:
    def __init__(self, url: str | None = None, **settings: Any) -> None:
        self._given = {"db": url, **settings}
        self.settings = load_settings(**self._given)
        self._database = Database(self.settings.db, self.settings.home)
        self._open: Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()

    def close(self) -> None:
        if self._open:
            self._open.close()

    @property
    def _connection(self) -> Connection:
        """For reading. It is opened when first needed, and holds no transaction between calls."""
        if self._open is None or self._open.closed:
            self._open = self._database.connect()
        return self._open

    def _checked(self, section: str, **values: Any) -> Settings:
        """The settings with some of a section's values replaced, where those are not None."""
        kept = getattr(self.settings, section).model_dump(exclude_unset=True)
        kept |= {key: value for key, value in values.items() if value is not None}
        return load_settings(**self._given | {section: kept})

    @contextmanager
    def _run(self, command: str) -> Iterator[Connection]:
        """A command that may write."""
        with recorded(self._database, command) as connection:
            end_overruns(connection)
            yield connection


def settle(connection: Connection) -> None:
    """Work out all that follows from the inputs, short of the analyses themselves."""
    from fibrecat.analysis.derived import update_derived

    while True:
        with suppress(DeadlockDetected):  # with a worker, which has then gone ahead
            if changes.is_unsettled(connection):
                from fibrecat.ingest import settling

                settling.settle(connection)
            return update_derived(connection)
