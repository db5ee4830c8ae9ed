"""What a run keeps, so that more spectra can be placed on its map."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from fibrecat.analysis.candidates.embedding import Map
from fibrecat.analysis.candidates.features import Basis
from fibrecat.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Places:
    """Every spectrum that was tried on a map, by ascending id. NaN if it covers too little."""

    spectrum_id: Ints
    points: Floats

    def plus(self, spectrum_id: Ints, points: Floats) -> Places:
        ids = np.concatenate([self.spectrum_id, spectrum_id])
        order = np.argsort(ids)
        return Places(ids[order], np.concatenate([self.points, points])[order])

    def of(self, spectrum_id: Ints) -> Floats:
        return self.points[np.searchsorted(self.spectrum_id, spectrum_id)]


NO_PLACES = Places(np.empty(0, np.int64), np.empty((0, 2), np.float32))


@dataclass(frozen=True)
class Layout:
    basis: Basis
    map: Map
    places: Places

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {}
        for name, part in vars(self).items():
            arrays |= {f"{name}.{key}": array for key, array in vars(part).items()}
        np.savez(buffer := io.BytesIO(), **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, state: bytes) -> Layout:
        with np.load(io.BytesIO(state)) as file:
            basis, made, places = (
                {key.split(".")[1]: file[key] for key in file if key.startswith(f"{name}.")}
                for name in ("basis", "map", "places")
            )
        return cls(Basis(**basis), Map(**made), Places(**places))
