"""Values from FITS headers, whatever state their cards are in."""

import math
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

Header = Mapping[str, Any]
"""A FITS header, a plain mapping of keywords, or several of them `merged`."""


def merged(*headers: Any) -> Header:
    """The first that has a keyword gives its value."""
    return ChainMap(*headers)


def value(header: Header, key: str) -> Any:
    try:
        return header[key] if key in header else None  # noqa: SIM401 (Astropy's `get` is slow)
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
    if isinstance(header, ChainMap):
        return next((comment(part, key) for part in header.maps if key in part), "")
    has_one = hasattr(header, "comments") and value(header, key) is not None
    return str(header.comments[key]) if has_one else ""


def remarks(header: Any) -> str:
    """All COMMENT and HISTORY cards, a line each."""
    if isinstance(header, ChainMap):
        return "\n".join(map(remarks, header.maps))
    found = (value(header, key) or () for key in ("COMMENT", "HISTORY"))
    return "\n".join(c if isinstance(c, str) else "\n".join(map(str, c)) for c in found)
