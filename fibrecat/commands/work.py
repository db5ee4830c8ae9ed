"""`fibrecat work`, `retry` and `versions`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from fibrecat.commands.common import (
    Jobs,
    Scheduler,
    choose,
    configured,
    connect,
    group,
)
from fibrecat.commands.output import print_table
from fibrecat.core.parallel import Pool
from fibrecat.core.progress import say

if TYPE_CHECKING:
    from fibrecat.analysis.supervisor import Round

versions_app = group("See and choose each analysis's current version.")
LISTED = 20


def work(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ANALYSIS]...", help="rv, candidates or uves. Default: all."),
    ] = None,
    jobs: Jobs = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep watching for new spectra.")
    ] = False,
    trial: Annotated[
        bool, typer.Option("--trial", help="Do not make a new version current.")
    ] = False,
    remap: Annotated[bool, typer.Option("--remap", help="Make a new t-SNE map.")] = False,
    scheduler: Scheduler = None,
) -> None:
    """Analyse the spectra that are pending."""
    from fibrecat.analysis.registry import ANALYSES
    from fibrecat.analysis.supervisor import Supervisor

    wanted = {choose(name, ANALYSES, "an analysis") for name in names or ANALYSES}
    settings, database = configured()
    database.connect().close()  # a wrong address should fail at once, not be waited for
    supervisor = Supervisor(database, settings, Pool(jobs, scheduler), trial)
    chosen = {a: supervisor.register(a) for name, a in ANALYSES.items() if name in wanted}
    first, failed = True, False
    while first or follow:
        time.sleep(0 if first else settings.work.poll_s)
        for analysis, version in chosen.items():
            result = supervisor.work(analysis, version, anew=remap and first)
            failed |= bool(result.failures)
            if first or result.done or result.failures:
                _report(analysis.name, result)
        first = False
    raise typer.Exit(failed)


def _report(analysis: str, result: "Round") -> None:
    for name, reason in result.failures[:LISTED]:
        say(f"{name}: failed in {analysis}: {reason}")
    counts = f"{result.done} done, {len(result.failures)} failed, {result.left} pending"
    note = f" It is not current; `fibrecat versions adopt {result.version}` makes it so."
    say(f"{analysis} version {result.version}: {counts}.{'' if result.is_current else note}")


def retry() -> None:
    """Queue failed spectra again, and let the next ingest read failed files again."""
    from fibrecat.db import queue

    with connect() as connection:
        spectra = queue.retry(connection)
        query = "UPDATE store.files SET stamp = '' WHERE state = 'failed'"
        files = connection.execute(query).rowcount
    say(f"{spectra} spectra are pending again; {files} files will be read again.")


@versions_app.command("list")
def list_versions() -> None:
    """Show every version."""
    with connect() as connection:
        rows = connection.execute(
            """SELECT version, analysis, CASE WHEN is_current THEN 'current' END,
                      to_char(created_at, 'YYYY-MM-DD HH24:MI'), revision, left(model_checksum, 12),
                      jsonb_strip_nulls(settings)::text
               FROM vac.versions ORDER BY version"""
        )
        print_table(["id", "analysis", "state", "created", "revision", "model", "settings"], rows)


@versions_app.command()
def adopt(version: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Make a version the one that the catalogue shows."""
    from fibrecat.analysis.derived import settle
    from fibrecat.db import queue, versions

    with connect() as connection:
        versions.adopt(connection, version)
        settle(connection)
        pending = queue.pending(connection, version)
    note = f" {pending} spectra have no row under it until `work` runs with its settings."
    say(f"Version {version} is current.{note if pending else ''}")
