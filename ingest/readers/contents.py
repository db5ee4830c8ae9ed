"""What a file of spectra holds, as each format hands it over."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError
from fibrecat.core.spectrum import Frame, Medium
from fibrecat.ingest.barycentric import Site
from fibrecat.ingest.readers.headers import Header

Row = dict[str, Any]
"""Fields of a `Spectrum`, other than its arrays."""


@dataclass(frozen=True)
class Pixels:
    """In the file's own unit, order and medium. Without `error`, it is estimated."""

    wavelength: Floats
    flux: Floats
    error: Floats | None = None


def _nothing_said(part: slice) -> list[Row]:
    return [{} for _ in range(part.start, part.stop)]


@dataclass(frozen=True)
class Contents:
    """`pixels` gives one of `count` spectra, and `rows` describes a slice of them.

    A row overrides `common`, which overrides the header. `medium` is what the layout makes
    certain; `custom` and `customary_frame` are only usual for it. `mapped` arrays map the file.
    """

    header: Header
    count: int
    pixels: Callable[[int], Pixels]
    rows: Callable[[slice], Sequence[Row]] = _nothing_said
    common: Mapping[str, Any] = field(default_factory=dict)
    medium: Medium | None = None
    custom: Medium | None = None
    customary_frame: Frame | None = None
    site: Site | None = None
    mapped: Sequence[object] = ()
    notes: tuple[str, ...] = ()
    is_export: bool = False
    is_repacked: bool = False  # by its user, whom the instrument's custom does not bind


def end_to_end(parts: Sequence[Pixels]) -> Pixels:
    """Orders or arms as one spectrum. Where they overlap is sorted out when it is tidied."""
    if len(parts) == 1:
        return parts[0]
    errors = [part.error for part in parts if part.error is not None]
    return Pixels(
        np.concatenate([part.wavelength for part in parts]),
        np.concatenate([part.flux for part in parts]),
        np.concatenate(errors) if len(errors) == len(parts) else None,
    )


def are_orders(wavelengths: Any) -> bool:
    """Whether rows of wavelengths lie side by side, rather than all covering one range."""
    known = [row[row > 0] for row in map(np.asarray, wavelengths)]
    ends = np.array([(row.min(), row.max()) for row in known if len(row)])
    return len(ends) > 1 and bool(np.ptp(ends) > 1.3 * np.ptp(ends, axis=1).max())


def as_floats(values: Any) -> Floats:
    """A flat copy in double precision, with NaN where the values are masked."""
    if (array := np.asarray(values)).dtype.kind not in "fiub":
        raise BadInputError("has text where its wavelengths, fluxes or errors should be")
    floats = array.astype(float).ravel()
    if isinstance(values, np.ma.MaskedArray):
        floats[np.ma.getmaskarray(values).ravel()] = np.nan
    return floats
