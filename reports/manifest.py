"""An export's manifest: what it holds, and the checksums by which it can be verified."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fibrecat.core.checksums import file_checksum
from fibrecat.core.errors import BadInputError, FibrecatError, IncompleteError, naming, parsing
from fibrecat.core.progress import say, warn
from fibrecat.db.glossary import RELATIONS

if TYPE_CHECKING:
    from fibrecat.db.releases import Release

MANIFEST = "manifest.json"
_SUFFIXES = (".fits", ".parquet", ".vot", ".csv", ".mrt", ".dat")
GAIA_CREDIT = (
    "Positions, motions, parallaxes and photometry are from the ESA mission Gaia, processed by the "
    "Gaia Data Processing and Analysis Consortium (credit: ESA/Gaia/DPAC). Publications must carry "
    "the acknowledgement that ESA asks for at https://www.cosmos.esa.int/web/gaia-users/credits."
)


def manifest_for(release: Release, out: Path) -> dict[str, Any]:
    """A new one, or that of an earlier export of the same release, which can be added to."""
    about = vars(release) | {"created_at": release.created_at.isoformat()}
    if not (out / MANIFEST).exists():
        return {"release": about, "gaia_credit": GAIA_CREDIT, "files": {}, "columns": {}}
    if (manifest := _read_manifest(out))["release"] != about:
        raise FibrecatError(f"{out} holds an export of another release. Choose another folder.")
    return manifest


def _read_manifest(folder: Path) -> dict[str, Any]:
    with naming(folder / MANIFEST), parsing("a manifest"):
        manifest = dict(json.loads((folder / MANIFEST).read_bytes()))
        if "release" not in manifest or not all("sha256" in e for e in manifest["files"].values()):
            raise BadInputError("is not the manifest of an export")
    return manifest


def verify_export(folder: str | os.PathLike[str]) -> int:
    """The number of files in an export. `IncompleteError` names any that is not intact."""
    files = _read_manifest(folder := Path(folder))["files"]
    faults = []
    for name, entry in files.items():
        if not (path := folder / Path(name).name).is_file():
            faults.append(f"{path}: is missing")
        elif file_checksum(path) != entry["sha256"]:
            faults.append(f"{path}: has changed; its checksum is not the manifest's")
    for path in sorted(folder.iterdir()):
        if path.name not in files and path.suffix in _SUFFIXES and path.stem in RELATIONS:
            faults.append(f"{path}: is not in the manifest")
    for fault in faults:
        warn(fault)
    if faults:
        raise IncompleteError(faults, len(files))
    say(f"All {len(files)} files are intact.")
    return len(files)
