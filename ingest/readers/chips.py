"""The two chips of UVES's red arm, which often come as two files."""

import re
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from fibrecat.core.spectrum import Spectrum

CHIP_NAME = re.compile(r"(?i)(?<![a-z])(uv|red)[lu](?![a-z])")
WIDEST_CHIP = 1300.0  # Å


def exposure_of(path: Path, star: str | None, start_mjd: float | None) -> str | None:
    """Text that both chips of one exposure share."""
    if start_mjd and star:
        return f"{star} at MJD {start_mjd:.5f}"
    if CHIP_NAME.search(path.name):
        return str(path.resolve().with_name(CHIP_NAME.sub("*", path.name)))
    return None


def may_be_one_chip(spectrum: Spectrum) -> bool:
    return spectrum.exposure is not None and bool(np.ptp(spectrum.wavelength) < WIDEST_CHIP)


def are_two_chips(first: Spectrum, second: Spectrum) -> bool:
    blue, red = sorted((s.wavelength[s.good] for s in (first, second)), key=lambda w: w[0])
    return first.exposure is not None and first.exposure == second.exposure and blue[-1] < red[0]


def join_chips(first: Spectrum, second: Spectrum) -> Spectrum:
    """One spectrum, with the name of the blue chip."""
    blue, red = sorted((first, second), key=lambda spectrum: spectrum.wavelength[0])
    join = red.wavelength[red.good][0]
    below, above = blue.wavelength < join, red.wavelength >= join
    return replace(
        blue,
        wavelength=np.r_[blue.wavelength[below], red.wavelength[above]],
        flux=np.r_[blue.flux[below], red.flux[above]],
        flux_err=np.r_[blue.flux_err[below], red.flux_err[above]],
    )


def exposures(parts: list[Spectrum]) -> list[list[int]]:
    """Which of these spectra to join, as lists of their places, each from blue to red."""
    groups: list[list[int]] = []
    for i in sorted(range(len(parts)), key=lambda i: parts[i].wavelength[0]):
        group = next((g for g in groups if are_two_chips(parts[g[-1]], parts[i])), None)
        if group is None:
            groups.append([i])
        else:
            group.append(i)
    return groups


def join(parts: list[Spectrum]) -> Spectrum:
    return reduce(join_chips, parts)
