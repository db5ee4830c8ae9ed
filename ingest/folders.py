"""Searching folders, so that no file in them is passed over in silence."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from fibrecat.core.progress import say
from fibrecat.ingest.readers.files import find_files


def search_folders(paths: Sequence[Path], belongs: Callable[[Path], bool]) -> list[Path]:
    others: Counter[str] = Counter()

    def wanted(path: Path) -> bool:
        if not (found := belongs(path)) and path.is_file():
            others[f"*{path.suffix}" if path.suffix else path.name] += 1
        return found

    files = find_files(paths, wanted)
    if others:
        kinds = ", ".join(f"{count} {kind}" for kind, count in others.most_common(6))
        say(f"Passed over {others.total()} files by their names ({kinds}). Name any to read it.")
    return files
