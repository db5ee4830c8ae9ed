"""`fibrecat db`."""

from pathlib import Path
from typing import Annotated

import typer

from fibrecat.commands.common import configured, connect, group
from fibrecat.core.progress import say

app = group("Look after the database.")


@app.command()
def upgrade() -> None:
    """Bring the schema up to date."""
    from fibrecat.db import migrate

    migrate.upgrade(configured()[1])
    say("The database is up to date.")


@app.command()
def url() -> None:
    """Print the database's URL, without any password. Starts the embedded server."""
    from fibrecat.db.clients import public_url

    _, database = configured()
    if database.url is None:
        database.connect().close()
    print(public_url(database))


@app.command()
def shell() -> None:
    """Open psql."""
    from fibrecat.db import clients

    _, database = configured()
    database.connect().close()
    clients.shell(database)


@app.command()
def stop() -> None:
    """Stop the embedded server. The next command starts it again."""
    from fibrecat.db.embedded import EmbeddedServer

    stopped = EmbeddedServer(configured()[0].home).stop()
    say("Stopped the embedded server." if stopped else "The embedded server is not running.")


@app.command()
def grant(
    user: str,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds that a statement may take.")] = 300,
) -> None:
    """Make a member, who can read vac and the releases. Prints a new role's password."""
    from fibrecat.db import members

    with connect() as connection:
        password = members.grant(connection, user, timeout)
    say(f"{user} can read the catalogue.")
    if password:
        say("The password is shown only now:")
        print(password)


@app.command()
def backup(file: Path) -> None:
    """Write the catalogue and its releases to a file."""
    from fibrecat.db.backup import write_backup

    write_backup(configured()[1], file)
    say(f"Wrote {file}.")


@app.command()
def restore(file: Path) -> None:
    """Load a backup into an empty database."""
    from fibrecat.db import migrate
    from fibrecat.db.backup import restore_backup

    _, database = configured()
    restore_backup(database, file)
    migrate.upgrade(database)
    say(f"Restored {file}.")
