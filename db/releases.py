"""The releases that a catalogue has."""

from dataclasses import dataclass
from datetime import datetime

from fibrecat.core.errors import UsageError
from fibrecat.db.connection import Connection


@dataclass(frozen=True)
class Release:
    name: str
    title: str
    authors: str
    abstract: str
    n_spectra: int
    n_pending: int
    created_at: datetime


def list_releases(connection: Connection) -> list[Release]:
    query = """SELECT name, title, authors, abstract, n_spectra, n_pending, created_at
               FROM store.releases ORDER BY created_at"""
    return [Release(*row) for row in connection.execute(query)]


def find_release(connection: Connection, name: str) -> Release:
    releases = {release.name: release for release in list_releases(connection)}
    if name.lower() not in releases:
        known = ", ".join(releases) or "none"
        raise UsageError(f"There is no release {name!r}. There are: {known}.")
    return releases[name.lower()]
