"""The commands. Each imports what it needs only when it runs, so that the rest stay quick."""

from typing import Annotated

import typer

from fibrecat.commands import database, demo, fit, ingest, models, query, release, status, work
from fibrecat.commands.common import group

app = group("A stellar survey catalogue in PostgreSQL: ingest, work, query, release.")
app.command("demo")(demo.demo)
app.command("work")(work.work)
app.command("status")(status.status)
app.command("retry")(work.retry)
app.command("withdraw")(ingest.withdraw)
app.command("reinstate")(ingest.reinstate)
app.command("query")(query.query)
app.command("fit")(fit.fit)
app.command("report")(release.report)
app.add_typer(ingest.app, name="ingest")
app.add_typer(work.versions_app, name="versions")
app.add_typer(work.zero_points_app, name="zero-points")
app.add_typer(release.app, name="release")
app.add_typer(database.app, name="db")
app.add_typer(models.app, name="models")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        print(f"fibrecat {metadata.version('fibrecat')}")
        raise typer.Exit


@app.callback()
def options(
    db: Annotated[
        str | None,
        typer.Option(metavar="URL", help="A PostgreSQL server, in place of the embedded one."),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Only declares them: `fibrecat.main` takes --db from anywhere on the line."""
