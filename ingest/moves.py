"""Files that have been moved, compressed or copied and then deleted."""

import os

from fibrecat.db.changes import Subject, unsettle
from fibrecat.db.connection import Connection
from fibrecat.db.statements import statement


def forget_moved(connection: Connection, kind: str) -> None:
    """A path that is gone stays, until other files hold all that it did."""
    paths = connection.execute("SELECT path FROM store.files WHERE kind = %s", [kind])
    if gone := [path for (path,) in paths if not os.path.exists(path)]:
        with connection.transaction():
            values = {"kind": kind, "gone": gone}
            forgotten = connection.execute(statement("forget_moved"), values, prepare=False)
            unsettle(connection, Subject.INPUTS, [row[0] for row in forgotten])
