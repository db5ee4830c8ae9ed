"""What each HETDEX data release leaves for its readers to correct."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fibrecat.core import virus
from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError, naming
from fibrecat.ingest.readers.formats import open_contents

LAST_HDR3_SHOT = 20210831999
BUILT_IN_REDDENING = 0.02


@dataclass(frozen=True)
class Corrections:
    """`factor` multiplies flux and error."""

    factor: Floats | float = 1.0
    noisy_edges: bool = False
    applied: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


def release_in(path: Path) -> str | None:
    """HETDEX keeps each release in a folder of its name."""
    found = re.findall(r"(?<![a-z])[hp]dr\d(?:\.\d+)*", str(path.parent).lower())
    return found[-1] if found else None


def corrections_for(release: str, shot_id: int, wd_correction: Path | None) -> Corrections:
    if release == "unknown":
        return Corrections(
            missing=("all, for the data release is unknown (set hetdex.data_release)",)
        )
    if release.startswith("hdr2.1"):
        return Corrections(_extinction(BUILT_IN_REDDENING), applied=("E(B-V) = 0.02 undone",))
    if release.startswith(("hdr1", "hdr2")):
        return Corrections()
    noisy = shot_id <= LAST_HDR3_SHOT
    edges = ("errors of edge fibres x 1.07",) if noisy else ()
    if wd_correction is None:
        return Corrections(
            1.0,
            noisy,
            edges,
            ("white-dwarf flux correction (set hetdex.wd_correction to wdcor.txt)",),
        )
    factor = 1 / read_wd_correction(wd_correction)
    return Corrections(factor, noisy, (*edges, "white-dwarf flux correction"))


def read_wd_correction(path: Path) -> Floats:
    """From two columns: wavelength in Å, and the factor by which fluxes are too high."""
    with naming(path), open_contents(path) as contents:
        curve = contents.pixels(0)
        rows = np.flatnonzero(np.isfinite(curve.wavelength + curve.flux))
        rows = rows[np.argsort(curve.wavelength[rows])]
        wavelength, correction = curve.wavelength[rows], curve.flux[rows]
        if not (len(rows) and wavelength[0] < 3600 and 5400 < wavelength[-1] < 30_000):
            raise BadInputError("does not cover VIRUS's wavelengths, 3470-5540 Å")
        if not ((correction > 0.5) & (correction < 2)).all():
            raise BadInputError("holds corrections that are not near 1")
    return np.asarray(np.interp(virus.WAVELENGTH, wavelength, correction))


def _extinction(reddening: float) -> Floats:
    """The share of light that gets through, for R = 3.1 (Cardelli et al. 1989, equation 3)."""
    y = 1e4 / virus.WAVELENGTH - 1.82
    a = np.polyval([0.32999, -0.7753, 0.01979, 0.72085, -0.02427, -0.50447, 0.17699, 1], y)
    b = np.polyval([-2.09002, 5.3026, -0.62251, -5.38434, 1.07233, 2.28305, 1.41338, 0], y)
    return np.asarray(10 ** (-0.4 * reddening * (3.1 * a + b)))
