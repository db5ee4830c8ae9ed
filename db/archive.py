"""The file that holds a backup: compressed blocks, their contents, and a checksum of it all."""

import hashlib
import json
import struct
import threading
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
import pyarrow as pa

from fibrecat.core.errors import BadInputError

MAGIC = b"fibrecat backup 1\n"
BLOCK_BYTES = 1 << 20  # small enough to stay in the processor's cache
# A number in an array takes four bytes, and four more for its length if COPY has sent it. With
# like bytes brought together the lengths vanish, and signs and exponents shrink.
STRIDE = 8
_PLACE = struct.Struct(">Q")
_DIGEST_BYTES = 32
Block = tuple[int, int, int]
"""Where a block starts in the file, its size there, and its size when expanded."""


class Writer:
    """Several threads may add blocks at once."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._digest, self._lock = stream, hashlib.sha256(), threading.Lock()
        self._append(MAGIC)

    def add(self, data: bytearray) -> Block:
        padded = np.frombuffer(data + bytes(-len(data) % STRIDE), np.uint8)
        packed = pa.Codec("zstd", 1).compress(padded.reshape(-1, STRIDE).T.ravel())
        return self._append(packed), len(packed), len(data)

    def finish(self, contents: object) -> None:
        self._append(_PLACE.pack(self._append(json.dumps(contents).encode())))
        self._stream.write(self._digest.digest())

    def _append(self, data: bytes) -> int:
        with self._lock:
            start = self._stream.tell()
            self._stream.write(data)
            self._digest.update(data)
        return start


def is_archive(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


class Reader:
    """It checks the whole file before it gives anything."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> Self:
        with self._path.open("rb") as stream:
            digest, left = hashlib.sha256(), self._path.stat().st_size - _DIGEST_BYTES
            while left > 0 and (data := stream.read(min(left, BLOCK_BYTES))):
                digest.update(data)
                left -= len(data)
            if stream.read() != digest.digest():
                raise BadInputError(f"{self._path}: fails its checksum, and nothing was changed")
        self._stream = self._path.open("rb")
        end = self._stream.seek(-_DIGEST_BYTES - _PLACE.size, 2)
        (start,) = _PLACE.unpack(self._stream.read(_PLACE.size))
        self._stream.seek(start)
        self.contents: Any = json.loads(self._stream.read(end - start))
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    def block(self, start: int, stored: int, size: int) -> memoryview:
        self._stream.seek(start)
        planes = pa.Codec("zstd").decompress(self._stream.read(stored), size + -size % STRIDE)
        data = np.empty(len(planes), np.uint8)
        for i, plane in enumerate(np.frombuffer(planes, np.uint8).reshape(STRIDE, -1)):
            data[i::STRIDE] = plane  # twice as fast as a transpose
        return data[:size].data
