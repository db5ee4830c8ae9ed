"""`fibrecat db`."""

from pathlib import Path
from typing import Annotated

import typer

from fibrecat.commands.common import group, opened
from fibrecat.core.progress import say

app = group("Look after the database.")


@app.command()
def upgrade() -> None:
    """Bring the schema up to date."""
    opened().upgrade()


@app.command()
def url() -> None:
    """Print the database's URL, without any password. Starts the embedded server."""
    print(opened().url)


@app.command()
def shell() -> None:
    """Open psql."""
    from fibrecat.db import clients
    from fibrecat.db.connection import Database

    settings = opened().settings
    clients.shell(Database(settings.db, settings.home))


@app.command()
def stop() -> None:
    """Stop the embedded server. The next command starts it again."""
    opened().stop()


@app.command()
def grant(
    user: str,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds that a statement may take.")] = 300,
) -> None:
    """Make a member, who can read vac and the releases. Prints a new role's password."""
    if password := opened().grant(user, timeout_s=timeout):
        say("The password is shown only now:")
        print(password)


@app.command()
def backup(file: Path) -> None:
    """Write the catalogue and its releases to a file."""
    opened().backup(file)


@app.command()
def restore(file: Path) -> None:
    """Load a backup into an empty database."""
    opened().restore(file)
