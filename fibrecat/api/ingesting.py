"""Adding files to the catalogue, and taking them out again."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fibrecat.api.arguments import PathLike, Paths, as_id, as_path, as_paths, spectrum_options
from fibrecat.api.base import Base, settle
from fibrecat.core.errors import IncompleteError, UsageError
from fibrecat.core.parallel import Pool
from fibrecat.core.progress import say, warn
from fibrecat.db.connection import Connection
from fibrecat.db.status import LONE_PARTS
from fibrecat.ingest.gaia.active import DEFAULT_RELEASE, active_release, ensure_release, has_sources

if TYPE_CHECKING:
    from fibrecat.ingest.inputs import Outcome
    from fibrecat.ingest.loader import Loader
    from fibrecat.ingest.statements import Stating

SAME_NOTE = 3  # files are named with a note, after which they are only counted


@dataclass(frozen=True)
class Ingested:
    """What became of each file."""

    outcomes: "list[Outcome]"

    @property
    def added(self) -> int:
        return sum(outcome.rows for outcome in self.outcomes)


class Ingesting(Base):
    """Options state something about the files, which holds until it is restated or `clear`ed."""

    def ingest_gaia(
        self,
        paths: Paths = (),
        *,
        release: str | None = None,
        missing: bool = False,
        columns: Mapping[str, str] | None = None,
        clear: bool = False,
    ) -> Ingested:
        """Load Gaia rows from files or, if `missing`, the archive. `release` becomes active."""
        from fibrecat.ingest.gaia import releases
        from fibrecat.ingest.gaia.extracts import by_release
        from fibrecat.ingest.statements import Stating

        if not ((named := as_paths(paths)) or missing or release):
            raise UsageError("Name a FILE, or use --missing.")
        settings = self._checked("gaia", release=release).gaia
        with self._run("ingest gaia") as connection:
            releases.check_name(connection, settings)
            active = active_release(connection)
            name = settings.release or active or DEFAULT_RELEASE
            outcomes, stating = [], Stating(columns or {}, clear=clear)
            for loader, files in by_release(connection, named, settings, name).items():
                outcomes += self._load(connection, loader, files, stating, Pool(1))
            if missing:
                releases.fetch_missing(connection, settings, name)
            # A file that failed leaves no rows, and so must not switch the release.
            if not named or has_sources(connection, name):
                releases.activate(connection, name)
            return _finish(connection, outcomes)

    def ingest_hetdex(
        self,
        paths: Paths,
        *,
        offline: bool = False,
        sky: str | None = None,
        data_release: str | None = None,
        clear: bool = False,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> Ingested:
        """Cross-match shot files or cubes against Gaia, and extract the stars."""
        from fibrecat.ingest.gaia import releases
        from fibrecat.ingest.hetdex.loader import HetdexLoader
        from fibrecat.ingest.readers.files import find_files
        from fibrecat.ingest.statements import Stating

        given = {"sky": sky, "data_release": data_release}
        checked = self._checked("hetdex", **given).hetdex
        options = {key: getattr(checked, key).lower() for key, value in given.items() if value}
        gaia = self.settings.gaia
        with self._run("ingest hetdex") as connection:
            if gaia.release and gaia.release != active_release(connection):
                releases.check_name(connection, gaia)
                if not offline:
                    releases.fetch_missing(connection, gaia, gaia.release)
                releases.activate(connection, gaia.release)
            loader = HetdexLoader(self.settings.hetdex, gaia, offline)
            files = find_files(as_paths(paths), loader.belongs)
            stating, pool = Stating(options, clear=clear), Pool(jobs, scheduler)
            return _finish(connection, self._load(connection, loader, files, stating, pool))

    def ingest_spectra(
        self,
        paths: Paths,
        *,
        resolving_power: float | None = None,
        frame: str | None = None,
        medium: str | None = None,
        objects: PathLike | None = None,
        clear: bool = False,
        jobs: int | None = None,
        kind: str = "spectra",
    ) -> Ingested:
        """Load spectra of any resolution. `objects` is a table of the star in each file.

        `kind` is what `vac.inputs` and `vac.runs` call them, and changes nothing else.
        """
        from fibrecat.analysis.uves.job import check
        from fibrecat.ingest.folders import search_folders
        from fibrecat.ingest.spectra import SpectraLoader
        from fibrecat.ingest.statements import Stating

        options = spectrum_options(resolving_power, frame, medium)
        loader = SpectraLoader(kind, partial(check, self.settings))
        with self._run(f"ingest {kind}") as connection:
            files = search_folders(as_paths(paths), loader.belongs)
            stars = {}
            if objects is not None:
                from fibrecat.ingest.objects import objects_of

                files = [file for file in files if file.resolve() != as_path(objects).resolve()]
                stars = objects_of(files, as_path(objects))
            stating = Stating(options, stars, clear)
            return _finish(connection, self._load(connection, loader, files, stating, Pool(jobs)))

    def ingest_labels(
        self,
        paths: Paths,
        survey: str,
        *,
        columns: Mapping[str, str] | None = None,
        clear: bool = False,
    ) -> Ingested:
        """Load another survey's values. `columns` maps our names to those in its files."""
        from fibrecat.ingest.folders import search_folders
        from fibrecat.ingest.labels import LabelLoader
        from fibrecat.ingest.statements import Stating

        with self._run("ingest labels") as connection:
            loader = LabelLoader.of(connection, survey)
            stating = Stating(columns or {}, clear=clear)
            files = search_folders(as_paths(paths), loader.belongs)
            return _finish(connection, self._load(connection, loader, files, stating, Pool(1)))

    def withdraw(self, paths: Paths = (), *, spectra: Iterable[int] = (), reason: str) -> None:
        """Take files, folders or spectra out of the catalogue, and keep every copy of them out."""
        from fibrecat.ingest.withdrawals import withdraw

        named, ids = _files_or_spectra(paths, spectra)
        with self._run("withdraw") as connection:
            with connection.transaction():
                count = withdraw(connection, named, ids, reason)
            say(f"Recorded {count} withdrawals." if count else "All of that is withdrawn already.")
            settle(connection)

    def reinstate(self, paths: Paths = (), *, spectra: Iterable[int] = ()) -> None:
        """Undo withdrawals."""
        from fibrecat.ingest.withdrawals import reinstate

        named, ids = _files_or_spectra(paths, spectra)
        with self._run("reinstate") as connection:
            with connection.transaction():
                count = reinstate(connection, named, ids)
            say(f"Lifted {count} withdrawals.")
            settle(connection)

    def _load(
        self,
        connection: Connection,
        loader: "Loader",
        files: Sequence[Path],
        stating: "Stating",
        pool: Pool,
    ) -> "list[Outcome]":
        """Ingest files, and report on each that needs it."""
        from fibrecat.ingest.driver import Driver
        from fibrecat.ingest.inputs import State

        ensure_release(connection)
        outcomes, notes = {}, Counter[str]()
        for outcome in Driver(self._database, loader, stating, pool).ingest(connection, files):
            outcomes[outcome.path] = outcome
            if outcome.message:
                waits = "waits: " if outcome.state is State.WAITING else ""
                warn(f"{outcome.path}: {waits}{outcome.message}")
            notes.update(outcome.notes)
            for note in outcome.notes:
                if notes[note] <= SAME_NOTE:
                    say(f"{outcome.path}: {note}")
        for note, count in notes.items():
            if count > SAME_NOTE:
                say(f"{count - SAME_NOTE} more files: {note}")
        for name, _, reason in connection.execute(LONE_PARTS).fetchall():
            if (lone := outcomes.get(Path(name))) and lone.state is State.ADDED:
                outcomes[lone.path] = replace(
                    lone, state=State.FAILED, rows=0, message=reason, is_error=True
                )
                warn(f"{name}: {reason}")
        states = Counter(outcome.state for outcome in outcomes.values())
        counts = ", ".join(f"{count} {state}" for state, count in states.items()) or "none found"
        say(f"Added {Ingested([*outcomes.values()]).added} {loader.noun}. Files: {counts}.")
        return list(outcomes.values())


def _finish(connection: Connection, outcomes: "list[Outcome]") -> Ingested:
    settle(connection)
    if faults := [f"{each.path}: {each.message}" for each in outcomes if each.is_error]:
        raise IncompleteError(faults, Ingested(outcomes))
    return Ingested(outcomes)


def _files_or_spectra(paths: Paths, spectra: Iterable[int]) -> tuple[list[Path], list[int]]:
    named, ids = as_paths(paths), [as_id(each, "A spectrum's id") for each in spectra]
    if not (named or ids):
        raise UsageError("Name a PATH, or a spectrum with --spectrum ID.")
    return named, ids
