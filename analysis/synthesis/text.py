"""Atmospheres and line lists are published as text, often compressed."""

from pathlib import Path

from astropy.utils.data import get_readable_fileobj


def read_text(path: Path) -> str:
    with get_readable_fileobj(path, encoding="latin-1") as stream:
        return str(stream.read())
