"""Freezing the catalogue, and writing releases out."""

from collections.abc import Iterable
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

from fibrecat.api.arguments import PathLike, as_path, choose
from fibrecat.api.base import Base, settle
from fibrecat.core.progress import say
from fibrecat.db.releases import Release, find_release, list_releases

if TYPE_CHECKING:
    from fibrecat.reports.diff import Difference

FORMATS = ("fits", "parquet", "votable", "csv", "mrt")


class Releasing(Base):
    def releases(self) -> list[Release]:
        return list_releases(self._connection)

    def create_release(
        self,
        name: str,
        *,
        title: str = "",
        authors: str = "",
        abstract: str = "",
        since: date | None = None,
        until: date | None = None,
        shots: Iterable[int] = (),
        instruments: Iterable[str] = (),
        allow_pending: bool = False,
    ) -> Release:
        """Take a snapshot that nothing done later can change. Dates are in UTC, and inclusive."""
        from fibrecat.analysis.partial_stars import analyse_partial_stars
        from fibrecat.analysis.registry import ANALYSES
        from fibrecat.db.snapshot import Credits, Selection, create_release

        names = (instruments,) if isinstance(instruments, str) else tuple(instruments)
        selection = Selection(since, until, tuple(map(int, shots)), names)
        credits = Credits(title, authors, abstract)
        stars = partial(analyse_partial_stars, self.settings)
        with self._run("release create") as connection:
            settle(connection)
            release = create_release(
                connection, name, selection, credits, ANALYSES.values(), allow_pending, stars
            )
            say(f"Created release {release.name} with {release.n_spectra} spectra.")
        return release

    def diff(self, first: str, second: str) -> "list[Difference]":
        """What was added, removed and changed from one release to another."""
        from fibrecat.reports.diff import compare

        before, after = (find_release(self._connection, name).name for name in (first, second))
        return compare(self._connection, before, after)

    def export(
        self,
        name: str,
        out: PathLike,
        *,
        formats: Iterable[str] = FORMATS,
        spectra: bool = False,
        labels: bool = False,
    ) -> None:
        """Write a release to files. The format `dachs` is for serving it over TAP.

        `labels` adds other surveys' values.
        """
        from fibrecat.reports.export import SUFFIXES, Contents, export

        words = formats.split(",") if isinstance(formats, str) else formats
        chosen = {choose(word, SUFFIXES, "a format") for word in words}
        release = find_release(self._connection, name)
        count = export(self._database, release, as_path(out), Contents(chosen, spectra, labels))
        say(f"Wrote {count} files and a manifest to {out}.")

    def report(
        self,
        name: str,
        out: PathLike,
        *,
        cluster: str = "",
        isochrone: PathLike | None = None,
        home: str = "",
    ) -> None:
        """Write the figures and candidate browser of a release, or of `vac`, as a static site.

        Its pages link to the address `home`, if one is given.
        """
        from fibrecat.analysis.rv.job import model_of
        from fibrecat.ingest.readers.references import read_isochrones
        from fibrecat.reports.site.report import write_report

        isochrones = read_isochrones(as_path(isochrone)) if isochrone else []
        with self._database.connect() as connection:
            release = None if name.lower() == "vac" else find_release(connection, name)
            write_report(
                connection,
                release,
                as_path(out),
                model_of(self.settings),
                cluster,
                isochrones,
                home,
            )
        say(f"Wrote {as_path(out) / 'index.html'}.")
