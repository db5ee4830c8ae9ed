"""Running the analyses, and choosing among their versions."""

import time
from typing import TYPE_CHECKING

from fibrecat.analysis.registry import ANALYSES
from fibrecat.api.arguments import choose
from fibrecat.api.base import Base, settle
from fibrecat.core.errors import IncompleteError, UsageError
from fibrecat.core.parallel import Pool
from fibrecat.core.progress import say, warn
from fibrecat.db import changes, queue, versions
from fibrecat.db.connection import Connection
from fibrecat.db.patience import patiently
from fibrecat.db.sessions import end_overruns
from fibrecat.db.status import Status, read_status

if TYPE_CHECKING:
    from fibrecat.analysis.supervisor import Round

LISTED = 20


class Working(Base):
    def status(self) -> Status:
        """What is done, pending and failed, and how the last commands ended."""
        return read_status(self._connection, ANALYSES.values())

    def work(
        self,
        *analyses: str,
        follow: bool = False,
        trial: bool = False,
        remap: bool = False,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> "list[Round]":
        """Analyse what is pending, for all analyses unless some are named.

        `follow` keeps watching for more. `trial` leaves the current versions as they are.
        """
        from fibrecat.analysis.supervisor import Supervisor

        wanted = {choose(name, ANALYSES, "an analysis") for name in analyses or ANALYSES}
        supervisor = Supervisor(self._database, self.settings, Pool(jobs, scheduler), trial)
        with self._run(" ".join(["work", *sorted(wanted)]) if analyses else "work"):
            self._keep_house()
            chosen = {a: supervisor.register(a) for name, a in ANALYSES.items() if name in wanted}
            rounds: list[Round] = []
            while not rounds or follow:
                time.sleep(self.settings.work.poll_s if rounds else 0)
                is_first, rounds = not rounds, []
                for analysis, version in chosen.items():
                    result = supervisor.work(analysis, version, anew=remap and is_first)
                    rounds.append(result)
                    if is_first or result.done or result.failures or result.replaced:
                        _report(result)
                    self._keep_house()
            if faults := [_failure(each, *failure) for each in rounds for failure in each.failures]:
                raise IncompleteError(faults, rounds)
            return rounds

    def _keep_house(self) -> None:
        def tidy(connection: Connection) -> None:
            end_overruns(connection)
            settle(connection)

        patiently(self._database, self.settings.work.reconnect_s, tidy)

    def retry(self) -> None:
        """Queue failed spectra again, and let the next ingest read failed files again."""
        with self._run("retry") as connection:
            spectra = queue.retry(connection)
            query = "UPDATE store.files SET stamp = '' WHERE state = 'failed'"
            files = connection.execute(query).rowcount
            say(f"{spectra} spectra are pending again; {files} files will be read again.")

    def adopt(self, version: int) -> None:
        """Make a version the one that the catalogue shows."""
        with self._run("versions adopt") as connection:
            versions.adopt(connection, version)
            pending = queue.pending(connection, version)
            note = f" {pending} spectra have no row under it until `work` runs with its settings."
            say(f"Version {version} is current.{note if pending else ''}")
            settle(connection)

    def retire(self, version: int) -> None:
        """Stop queueing work for a version. Its rows stay, and `adopt` brings it back."""
        with self._run("versions retire") as connection:
            versions.retire(connection, version)
            say(f"Version {version} is retired.")

    def use_for_zero_points(self, *surveys: str) -> None:
        """Let only these surveys' velocities set the zero points. With none named, all do."""
        from fibrecat.ingest.labels import known_surveys, survey_key

        with self._run("zero-points use") as connection:
            known = known_surveys(connection)
            if unknown := [name for name in surveys if survey_key(name) not in known]:
                there = ", ".join(known.values()) or "none"
                raise UsageError(f"There is no survey {unknown[0]!r}. There are: {there}.")
            names = sorted({known[survey_key(name)] for name in surveys})
            with connection.transaction():
                connection.execute("DELETE FROM store.reference_surveys")
                query = "INSERT INTO store.reference_surveys SELECT unnest(%s::text[])"
                connection.execute(query, [names])
                changes.count(connection, changes.Part.SURVEYS)
            say(f"Zero points rest on {', '.join(names) or 'every survey'}.")
            settle(connection)


def _failure(result: "Round", name: str, reason: str) -> str:
    return f"{name}: failed in {result.analysis}: {reason}"


def _report(result: "Round") -> None:
    for failure in result.failures[:LISTED]:
        warn(_failure(result, *failure))
    counts = f"{result.done} done, {len(result.failures)} failed, {result.left} pending"
    message = f"{result.analysis} version {result.version}: {counts}."
    if result.objection:
        warn(
            f"{message} It is not current, because {result.objection}; "
            f"`fibrecat versions adopt {result.version}` makes it so."
        )
    elif result.replaced:
        warn(f"{message} It is now current, in place of version {result.replaced}.")
    else:
        say(message)
