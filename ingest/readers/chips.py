"""Chips and arms of one exposure, which often come as separate files."""

import re
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path

import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.core.sky import ARCSEC, unit_vectors
from fibrecat.core.spectrum import Frame, Medium, Spectrum
from fibrecat.core.wavelengths import vacuum_to_air
from fibrecat.ingest.readers import dates, headers
from fibrecat.ingest.readers.files import without_compression
from fibrecat.ingest.readers.headers import Header
from fibrecat.ingest.readers.medium import VACUUM_KMS, settle_medium, stellar_velocity

# UVES's red chips, and the last of the 16 digits by which GALAH names an arm.
PART_IN_NAME = re.compile(r"(?i)(?<![a-z])(uv|red)[lu](?![a-z])|(?<=^\d{15})[1-4](?=\D)")
WIDEST_PART = 1300.0  # Å
SAME_STAR = 10.0  # arcsec
SAME_VELOCITY = 15.0  # km/s


def may_be_a_part(wavelength: Floats) -> bool:
    return bool(wavelength[-1] - wavelength[0] < WIDEST_PART)


def exposure_of(path: Path, header: Header) -> str | None:
    """Text that all parts of one exposure share."""
    star = headers.text(header, "CNAME", "OBJECT")
    if star is None or star == headers.text(header, "ESO PRO CATG"):
        star = headers.text(header, "ESO OBS TARG NAME")
    if star and (start := dates.start(header)):
        return f"{star} at MJD {start:.5f}"
    if PART_IN_NAME.search(name := without_compression(path.name)):
        return str(path.resolve().with_name(PART_IN_NAME.sub("*", name)))
    return None


def exposures(parts: list[Spectrum]) -> list[list[int]]:
    """Which of these spectra to join, as lists of their places, each from blue to red."""
    groups: dict[str | None, list[list[int]]] = {}
    for i in sorted(range(len(parts)), key=lambda i: (_ends(parts[i])[0], parts[i].name)):
        same = groups.setdefault(parts[i].exposure, [])
        fitting = [g for g in same if parts[i].exposure and _follows(parts[g[-1]], parts[i])]
        if fitting:  # of several copies of an exposure, the one with the most similar name
            names = [SequenceMatcher(None, parts[g[-1]].name, parts[i].name) for g in fitting]
            fitting[int(np.argmax([name.ratio() for name in names]))].append(i)
        else:
            same.append([i])
    return [group for same in groups.values() for group in same]


def _ends(spectrum: Spectrum) -> Floats:
    return np.asarray(spectrum.wavelength[spectrum.good][[0, -1]])


def _follows(blue: Spectrum, red: Spectrum) -> bool:
    """The fibres of one field may share a name and a time, but not a position."""
    if blue.ra is not None and blue.dec is not None and red.ra is not None and red.dec is not None:
        apart = unit_vectors(blue.ra, blue.dec) - unit_vectors(red.ra, red.dec)
        if np.linalg.norm(apart) > SAME_STAR * ARCSEC:
            return False
    return blue.frame is red.frame and bool(_ends(blue)[1] < _ends(red)[0])


def join(parts: list[Spectrum]) -> Spectrum:
    """One spectrum, with the name of the bluest part."""
    if len(parts) == 1:
        return parts[0]
    parts, barycorr = _in_one_medium(sorted(parts, key=lambda part: _ends(part)[0]))
    edges = pairwise([0, *(_ends(part)[0] for part in parts[1:]), np.inf])
    kept = [
        np.array([p.wavelength, p.flux, p.flux_err])[:, (p.wavelength >= a) & (p.wavelength < b)]
        for p, (a, b) in zip(parts, edges, strict=True)
    ]
    wavelength, flux, error = np.hstack(kept)
    powers = [part.resolving_power for part in parts if part.resolving_power]
    whole = replace(parts[0], wavelength=wavelength, flux=flux, flux_err=error, barycorr=barycorr)
    return _settled(replace(whole, resolving_power=float(np.median(powers)) if powers else None))


def _in_one_medium(parts: list[Spectrum]) -> tuple[list[Spectrum], float | None]:
    """The parts and their barycentric correction. Only some may have shown their medium."""
    velocities = [stellar_velocity(p.wavelength[p.good], p.flux[p.good]) for p in parts]
    lowest = min((v for v in velocities if v is not None), default=0.0)
    ahead = [None if v is None else v - lowest for v in velocities]
    parts = [
        replace(part, wavelength=vacuum_to_air(part.wavelength))
        if kms and abs(kms - VACUUM_KMS) < SAME_VELOCITY
        else part
        for part, kms in zip(parts, ahead, strict=True)
    ]
    if all(part.barycorr is not None for part in parts):
        return parts, parts[0].barycorr
    if None in ahead:
        return parts, None
    return parts, next((part.barycorr for part in parts if part.barycorr is not None), None)


def _settled(whole: Spectrum) -> Spectrum:
    """Arms that are too short to show their medium may show it together."""
    if whole.barycorr is not None or whole.frame not in (Frame.BARYCENTRIC, Frame.HELIOCENTRIC):
        return whole
    medium = settle_medium(whole.wavelength[whole.good], whole.flux[whole.good], whole.frame, None)
    if medium is Medium.VACUUM:
        whole = replace(whole, wavelength=vacuum_to_air(whole.wavelength))
    return replace(whole, barycorr=None if medium is None else 0.0)
