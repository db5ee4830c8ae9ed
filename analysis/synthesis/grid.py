"""Training sets: which stars to synthesise, and a cache that makes the work resumable."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.stats import qmc

from fibrecat.analysis.star import Star
from fibrecat.core.arrays import Floats
from fibrecat.core.checksums import fingerprint
from fibrecat.core.files import atomically
from fibrecat.core.parallel import Pool
from fibrecat.core.wavelengths import C_KMS

STARS_PER_TASK = 4


class Source(Protocol):
    """Turns a star into a dataclass of arrays, all of one shape."""

    def __call__(self, star: Star) -> Any: ...

    def fingerprint(self) -> str: ...


@dataclass(frozen=True)
class Workshop:
    """Runs syntheses in parallel and keeps each in `folder`, so that none is made twice."""

    folder: Path
    pool: Pool

    def synthesise(self, source: Source, stars: Sequence[Star]) -> tuple[Floats, ...]:
        """Each array of a synthesis, such as flux and continuum, with one row for each star."""
        paths = self._paths(source, stars)
        missing = [pair for pair in zip(stars, paths, strict=True) if not pair[1].exists()]
        starts = range(0, len(missing), STARS_PER_TASK)
        tasks = [(source, dict(missing[i : i + STARS_PER_TASK])) for i in starts]
        for (_, wanted), spectra in self.pool.map(_run, tasks, "Synthesising"):
            for path, spectrum in zip(wanted.values(), spectra, strict=True):
                with atomically(path) as draft:
                    np.save(draft, spectrum)
        return tuple(np.stack([np.load(path) for path in paths], 1))

    def _paths(self, source: Source, stars: Sequence[Star]) -> list[Path]:
        folder = self.folder / source.fingerprint()[:16]
        keys = (fingerprint(np.round(star.labels, 4).tolist(), *star.others) for star in stars)
        return [folder / f"{key[:16]}.npy" for key in keys]


def _run(task: tuple[Source, dict[Star, Path]]) -> list[Floats]:
    source, stars = task
    return [np.array(astuple(source(star)), np.float32) for star in stars]


def spread(low: Floats, high: Floats, count: int, seed: int = 0) -> Floats:
    """Points that fill a box evenly, and a little more densely near its faces.

    A longer run begins with a shorter one, so a model can grow without new work being wasted.
    """
    even = qmc.Halton(len(low), seed=seed).random(count)
    unit = (even + (1 - np.cos(np.pi * even)) / 2) / 2
    return np.asarray(low + (high - low) * unit)


def smoothed(flux: Floats, wavelength: Floats, sigma_kms: float, every: int) -> Floats:
    """Blur flux on a velocity grid, and keep one pixel in `every`."""
    step = C_KMS * np.log(wavelength[1] / wavelength[0])
    return np.asarray(gaussian_filter1d(flux, sigma_kms / step, mode="nearest")[..., ::every])
