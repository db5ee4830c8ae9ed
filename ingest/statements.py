"""What the operator has stated about files. It holds for every copy, until restated or cleared."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from fibrecat.db.connection import Connection
from fibrecat.ingest.loader import Options


@dataclass(frozen=True)
class Statement:
    options: Options = field(default_factory=dict)
    made_at: datetime | None = None


@dataclass(frozen=True)
class Stating:
    """What one run states: `options` of all its files, and more of some. `clear` drops the past."""

    options: Options = field(default_factory=dict)
    by_file: Mapping[Path, Options] = field(default_factory=dict)
    clear: bool = False

    def concerns(self, path: Path) -> bool:
        return bool(self.options or self.clear or path in self.by_file)

    def amend(self, earlier: Statement, path: Path) -> Statement:
        kept = {} if self.clear else earlier.options
        options = {**kept, **self.options, **self.by_file.get(path, {})}
        if options == earlier.options:
            return earlier
        now = datetime.now(UTC)
        # Later than what it replaces, even if another host's clock ran ahead.
        return Statement(options, max(now, (earlier.made_at or now) + timedelta(microseconds=1)))


def in_force(connection: Connection, kind: str, path: Path, signature: str | None) -> Statement:
    """The latest statement about this path, or about any file with this signature."""
    row = connection.execute(
        # Two look-ups, for without statistics the planner would go through all files of the kind.
        """SELECT stated, stated_at FROM (
               SELECT * FROM store.files WHERE (kind, path) = (%(kind)s, %(path)s)
               UNION ALL (SELECT * FROM store.files WHERE signature = %(signature)s OFFSET 0)
           ) AS copies WHERE kind = %(kind)s AND stated_at IS NOT NULL
           ORDER BY stated_at DESC LIMIT 1""",
        {"kind": kind, "path": str(path), "signature": signature},
    ).fetchone()
    return Statement(*row) if row else Statement()


def behind_their_copies(connection: Connection, kind: str) -> list[Path]:
    """Files that were read before the latest statement about a copy of them."""
    rows = connection.execute(
        """SELECT path FROM (
               SELECT path, state, stated_at, max(stated_at) OVER (PARTITION BY signature) AS latest
               FROM store.files WHERE kind = %s AND signature IS NOT NULL) AS copies
           WHERE state = 'done' AND latest > coalesce(stated_at, '-infinity') ORDER BY path""",
        [kind],
    )
    return [path for (name,) in rows if (path := Path(name)).exists()]
