"""Values from FITS headers, whatever state their cards are in."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

Header = Mapping[str, Any]
"""A FITS header, a plain mapping of keywords, or several of them `Merged`."""


class Merged(Mapping[str, Any]):
    """Several headers, of which the first that has a keyword gives its value."""

    def __init__(self, *headers: Any) -> None:
        self.parts = list({id(header): header for header in headers}.values())
        # Most keywords that are asked for are absent, which Astropy is slow to find out.
        self._keywords = {str(key).upper() for part in self.parts for key in part}

    def __contains__(self, key: object) -> bool:
        return str(key).upper() in self._keywords and any(key in part for part in self.parts)

    def __getitem__(self, key: str) -> Any:
        for part in self.parts:
            if key in part:
                return part[key]
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(key for part in self.parts for key in part))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def value(header: Header, key: str) -> Any:
    try:
        return header[key] if key in header else None  # Astropy's `get` is slow
    except Exception:  # Astropy parses a card only now, and one bad card is no cause to refuse
        return None


def text(header: Header, *keys: str) -> str | None:
    """The first of these keywords that has a value."""
    return next((found for key in keys if (found := str(value(header, key) or "").strip())), None)


def number(header: Header, *keys: str) -> float | None:
    for key in keys:
        with suppress(TypeError, ValueError):
            if math.isfinite(found := float(value(header, key))):
                return found
    return None


def comment(header: Any, key: str) -> str:
    if isinstance(header, Merged):
        return next((comment(part, key) for part in header.parts if key in part), "")
    has_one = hasattr(header, "comments") and value(header, key) is not None
    return str(header.comments[key]) if has_one else ""


def remarks(header: Any) -> str:
    """All COMMENT and HISTORY cards, a line each."""
    if isinstance(header, Merged):
        return "\n".join(map(remarks, header.parts))
    found = (value(header, key) or () for key in ("COMMENT", "HISTORY"))
    return "\n".join(c if isinstance(c, str) else "\n".join(map(str, c)) for c in found)
