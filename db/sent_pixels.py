"""Reading many arrays of pixels quickly: the server sends each as bytes, and NumPy views them."""

from collections.abc import Callable

import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.db.connection import Connection
from fibrecat.db.pixels import allow_stored, stored_bytes

HEADER_BYTES = 20


def sender(connection: Connection, is_much: bool = True) -> Callable[[str], str]:
    """Turns a `real[]` column into SQL for its bytes. A superuser's are several times faster."""
    return stored_bytes if is_much and allow_stored(connection) else "array_send({})".format


def pixels_in(array: bytes) -> Floats:
    """The numbers in those bytes. As stored they are little-endian; else each follows its size."""
    if array.startswith(b"\1"):
        return np.frombuffer(array, "<f4", offset=HEADER_BYTES)
    return np.frombuffer(array, ">f4", offset=HEADER_BYTES)[1::2]
