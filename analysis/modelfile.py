"""Model files: named arrays, and a description of how they were made, in one `.npz`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fibrecat.core.errors import naming, parsing
from fibrecat.core.files import atomically

SHIPPED = Path(__file__).parent / "models"
LOW_RESOLUTION, HIGH_RESOLUTION = SHIPPED / "lowres.npz", SHIPPED / "highres.npz"
GALAXY = SHIPPED / "galaxy.npz"


def save(path: Path, about: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    with atomically(path) as draft:
        np.savez(draft, about=np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays)


def read_about(path: Path) -> dict[str, Any]:
    with naming(path), parsing("a fibrecat model"), np.load(path) as file:
        return dict(json.loads(file["about"].tobytes()))


def read_array(path: Path, name: str) -> Any:
    with naming(path), parsing("a fibrecat model"), np.load(path) as file:
        return file[name]


def read_arrays(path: Path) -> dict[str, Any]:
    with naming(path), parsing("a fibrecat model"), np.load(path) as file:
        return {name: file[name] for name in file if name != "about"}
