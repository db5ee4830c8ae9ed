"""What the commands share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fibrecat.core.errors import UsageError

if TYPE_CHECKING:
    from fibrecat.core.settings import Settings
    from fibrecat.db.connection import Connection, Database
    from fibrecat.ingest.readers.highres import Stated

Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, help="Processes to use. Default: one a core.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
AsJson = Annotated[bool, typer.Option("--json", help="Write JSON.")]
ResolvingPower = Annotated[
    float | None, typer.Option(min=100, max=2e6, help="For files that do not state it.")
]
FrameName = Annotated[
    str | None,
    typer.Option(help="topocentric, heliocentric or barycentric, for files that do not state it."),
]
MediumName = Annotated[
    str | None, typer.Option(help="air (the default) or vacuum, for files that do not state it.")
]


def group(description: str) -> typer.Typer:
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def configured(**flags: Any) -> tuple["Settings", "Database"]:
    from fibrecat.core.settings import load_settings
    from fibrecat.db.connection import Database

    settings = load_settings(**flags)
    return settings, Database(settings.db, settings.home)


def connect() -> "Connection":
    return configured()[1].connect()


def choose(word: str, choices: Iterable[str], what: str) -> str:
    """In any letter case. Three letters or more will do, so that FITS's BARYCENT does."""
    known = list(choices)
    typed = word.strip().lower()
    found = [c for c in known if c == typed or (len(typed) > 2 and c.startswith(typed))]
    if len(found) != 1:
        raise UsageError(f"{word!r} is not {what}. Choose from {', '.join(known)}.")
    return found[0]


def stated(resolving_power: float | None, frame: str | None, medium: str | None) -> "Stated":
    from fibrecat.core.spectrum import Frame, Medium
    from fibrecat.ingest.readers.highres import Stated

    return Stated(
        resolving_power,
        Frame(choose(frame, Frame, "a frame")) if frame else None,
        Medium(choose(medium, Medium, "a medium")) if medium else None,
    )
