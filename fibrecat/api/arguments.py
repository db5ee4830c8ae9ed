"""From what people pass to what the layers below expect."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fibrecat.core.errors import UsageError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
RESOLVING_POWERS = (100, 2e6)


def as_path(path: PathLike) -> Path:
    return Path(os.path.expanduser(path))


def as_paths(paths: Paths) -> list[Path]:
    return [as_path(paths)] if isinstance(paths, str | os.PathLike) else [*map(as_path, paths)]


def choose(word: str, choices: Iterable[str], what: str) -> str:
    """In any letter case. Three letters or more will do, so that FITS's BARYCENT does."""
    known = [str(choice) for choice in choices]
    typed = word.strip().lower()
    found = [c for c in known if c == typed or (len(typed) > 2 and c.startswith(typed))]
    if len(found) != 1:
        raise UsageError(f"{word!r} is not {what}. Choose from {', '.join(known)}.")
    return found[0]


def in_unit(value: Any, unit: str, what: str) -> float:
    """A number that is in `unit` already, or an Astropy quantity."""
    try:
        return float(value.to_value(unit) if unit and hasattr(value, "to_value") else value)
    except TypeError, ValueError:
        raise UsageError(
            f"{what} must be a number{unit and f' in {unit}'}, not {value!r}."
        ) from None


def spectrum_options(
    resolving_power: float | None, frame: str | None, medium: str | None
) -> dict[str, Any]:
    """Those that were given, checked."""
    from fibrecat.core.spectrum import Frame, Medium

    low, high = RESOLVING_POWERS
    if resolving_power is not None and not low <= resolving_power <= high:
        raise UsageError(f"A resolving power of {resolving_power} is not from {low} to {high:.0f}.")
    options = {
        "resolving_power": resolving_power and float(resolving_power),
        "frame": frame and choose(frame, Frame, "a frame"),
        "medium": medium and choose(medium, Medium, "a medium"),
    }
    return {name: value for name, value in options.items() if value}


def as_id(value: Any, what: str) -> int:
    """An exact integer. A float has lost a Gaia id's last digits."""
    if not str(value).strip().isdecimal():
        raise UsageError(f"{what} must be an integer or its digits as text, not {value!r}.")
    return int(value)
