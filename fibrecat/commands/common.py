"""What the commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

from fibrecat.core.errors import UsageError

if TYPE_CHECKING:
    from fibrecat.api.catalogue import Catalogue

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
    str | None, typer.Option(help="air or vacuum, for files that do not state it.")
]


def group(description: str) -> typer.Typer:
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def opened() -> Catalogue:
    from fibrecat.api.catalogue import Catalogue

    return Catalogue()


def pairs(words: list[str] | None, option: str, example: str) -> dict[str, str]:
    """From repeated NAME=VALUE options."""
    parts = [word.partition("=") for word in words or ()]
    if wrong := [name for name, _, value in parts if not (name.strip() and value.strip())]:
        raise UsageError(f"{option} {wrong[0]!r} is not like {example}.")
    return {name.strip().lower(): value.strip() for name, _, value in parts}
