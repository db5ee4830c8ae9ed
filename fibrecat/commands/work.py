"""`fibrecat work`, `retry`, `versions` and `zero-points`."""

from typing import Annotated

import typer

from fibrecat.commands.common import Jobs, Scheduler, group, opened
from fibrecat.commands.output import print_query

versions_app = group("See and choose each analysis's current version.")
zero_points_app = group("See velocity zero points, and choose the surveys that set them.")
VersionId = Annotated[int, typer.Argument(metavar="ID")]


def work(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ANALYSIS]...", help="rv, candidates, uves or stars. Default: all."
        ),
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
    """Analyse the spectra and stars that are pending."""
    opened().work(
        *names or (), follow=follow, trial=trial, remap=remap, jobs=jobs, scheduler=scheduler
    )


def retry() -> None:
    """Queue failed spectra again, and let the next ingest read failed files again."""
    opened().retry()


@versions_app.command("list")
def list_versions() -> None:
    """Show every version."""
    print_query(
        """SELECT version AS id, analysis,
                  CASE WHEN is_current THEN 'current' WHEN is_retired THEN 'retired' END AS state,
                  to_char(created_at, 'YYYY-MM-DD HH24:MI') AS created, revision,
                  left(model_checksum, 12) AS model, jsonb_strip_nulls(settings)::text AS settings
           FROM vac.versions ORDER BY version"""
    )


@versions_app.command()
def adopt(version: VersionId) -> None:
    """Make a version the one that the catalogue shows."""
    opened().adopt(version)


@versions_app.command()
def retire(version: VersionId) -> None:
    """Stop queueing work for a version. Its rows stay."""
    opened().retire(version)


@zero_points_app.command("list")
def list_zero_points() -> None:
    """Show each instrument's zero point, and each survey's own offset, in km/s."""
    print_query(
        """SELECT instrument, round(zero_point::numeric, 2) AS zero_point, survey,
                  round(survey_offset::numeric, 2) AS survey_offset,
                  o.n_reference, o.n_fields, is_used
           FROM vac.zero_points JOIN vac.survey_offsets AS o USING (version, instrument)
           ORDER BY instrument, survey"""
    )


@zero_points_app.command()
def use(
    surveys: Annotated[
        list[str] | None, typer.Argument(metavar="[SURVEY]...", help="Default: all.")
    ] = None,
) -> None:
    """Let only these surveys' velocities set the zero points."""
    opened().use_for_zero_points(*surveys or ())
