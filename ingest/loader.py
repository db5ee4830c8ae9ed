"""What each kind of input gives the driver."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fibrecat.core.checksums import fingerprint
from fibrecat.core.errors import FibrecatError
from fibrecat.db.connection import Connection

Options = Mapping[str, Any]
"""What the operator has stated about a file, as JSON values."""


class NotYetError(FibrecatError):
    """The file is not at fault, and waits for the next run."""


class ArchiveError(NotYetError):
    """The Gaia archive did not give a complete answer."""


@dataclass(frozen=True)
class Stored:
    """`rows` are new ones. `faults` are the causes for which parts of the file were left out."""

    rows: int
    faults: Sequence[str] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Content:
    """A file that has been read. `store` adds it to the database under an input's id.

    Copies of the file share its `signature`. `context` holds whatever else shaped the content,
    and `if_known` runs when that turns out not to be new.
    """

    checksum: str
    signature: str
    store: Callable[[int], Stored]
    context: Mapping[str, Any] = field(default_factory=dict)
    if_known: Callable[[int], None] = lambda _: None
    is_export: bool = False


class Loader(ABC):
    """One kind of input. Instances are pickled to other processes."""

    noun = "rows"

    @property
    @abstractmethod
    def kind(self) -> str:
        """The same file may be ingested once under each kind."""

    @property
    def input_kind(self) -> str:
        """As `vac.inputs` shows it."""
        return self.kind

    @property
    def settings(self) -> Mapping[str, Any]:
        return {}

    @abstractmethod
    def belongs(self, path: Path) -> bool:
        """Whether a file found in a folder is of this kind."""

    def companions(self, path: Path) -> list[Path]:
        """Other files whose change counts as a change of this one."""
        return []

    def outdated(self, connection: Connection) -> set[int]:
        """Inputs to read again although their files are unchanged."""
        return set()

    def recalled(self, path: Path, stored: Options) -> Options:
        """The options that an earlier run stored, as `read` takes them."""
        return stored

    @abstractmethod
    def read(
        self, connection: Connection, path: Path, options: Options
    ) -> AbstractContextManager[Content]: ...

    def stamp(self, path: Path) -> str:
        """Changes when the file or the settings do."""
        files = [path.stat(), *(other.stat() for other in self.companions(path))]
        return fingerprint([(f.st_size, f.st_mtime_ns) for f in files], self.settings)
