"""Rough spectra of what is not an FGK star, good enough to tell the kinds apart.

White dwarfs, O stars and quasars are sketched from the wavelengths of their lines. Galaxies are
mixtures of the model's stars, with and without the lines of ionised gas.
"""

from collections.abc import Mapping
from functools import partial
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fibrecat.analysis.rv.labels import completed
from fibrecat.analysis.rv.templates import Templates
from fibrecat.core.arrays import Floats
from fibrecat.core.wavelengths import C_KMS

Lines = Mapping[int, float] | Mapping[float, float]
BALMER = np.array([4861.3, 4340.5, 4101.7, 3970.1, 3889.1, 3835.4, 3797.9])
BALMER_WIDTHS = np.array([1.0, 0.85, 0.72, 0.55, 0.42, 0.33, 0.27])  # against Hβ's
# Wavelengths in Å, with rough depths.
HELIUM = {3705: 0.12, 3820: 0.3, 3868: 0.1, 3889: 0.3, 3927: 0.06, 3965: 0.15, 4009: 0.08}
HELIUM |= {4026: 0.38, 4121: 0.14, 4144: 0.12, 4388: 0.22, 4438: 0.04, 4471: 0.42, 4713: 0.18}
HELIUM |= {4922: 0.26, 5016: 0.2, 5048: 0.08}
IONISED_HELIUM = {4026: 0.1, 4200: 0.2, 4542: 0.25, 4686: 0.3, 5412: 0.25}
CALCIUM = {3933.7: 1.0, 3968.5: 0.7}
MAGNESIUM_AND_IRON = {3581: 0.4, 3735: 0.5, 3835: 0.7, 4227: 0.1, 4384: 0.1, 5175: 0.15}
SWAN_BANDS = {4360: 0.4, 4690: 1.0, 5130: 0.9, 5560: 0.3}
# Wavelengths, with rough equivalent widths in Å and σ in km/s.
QUASAR: dict[int, tuple[float, float]]
QUASAR = {1034: (10, 2200), 1216: (60, 1500), 1230: (50, 5000), 1305: (3, 1500), 1398: (9, 2600)}
QUASAR |= {1549: (32, 2300), 1650: (6, 4000), 1900: (22, 3500), 2430: (8, 9000), 2799: (34, 2200)}
QUASAR |= {2950: (7, 4000), 3200: (6, 5000), 3426: (1.5, 400), 3728: (2, 300), 3869: (1.5, 350)}
QUASAR |= {4102: (6, 1400), 4345: (16, 1500), 4570: (14, 4500), 4862: (50, 1600)}
QUASAR |= {4959: (5, 300), 5007: (15, 300), 5250: (14, 5000)}
LYMAN_ALPHA, FOREST_TRANSMISSION = 1210.0, 0.7
GAS = {3727: 1.0, 3869: 0.06, 4102: 0.06, 4340: 0.13, 4861: 0.33}  # against [O II]
EXCITED_GAS = GAS | {4959: 0.4, 5007: 1.2}
GAS_SIGMA_KMS, GALAXY_SIGMA_KMS = 170.0, 150.0
POPULATION = {"teff": [4400, 5700, 7700], "logg": [2.0, 4.2, 4.1], "feh": [0.0, 0.0, -0.5]}
OLD, YOUNG = [0.45, 0.55, 0.0], [0.15, 0.25, 0.6]  # shares of the light


def _absorbed(
    wavelength: Floats, centres: Floats, depths: Floats, widths: Floats | float, wings: float = 2.0
) -> Floats:
    offsets = np.abs(wavelength[:, None] - centres) / widths
    return np.asarray(np.exp(-(depths / (1 + offsets**wings)).sum(axis=1)))


def _lines(wavelength: Floats, lines: Lines, depth: float, width: float) -> Floats:
    return _absorbed(wavelength, np.array([*lines]), depth * np.array([*lines.values()]), width)


def _hydrogen(
    wavelength: Floats, depth: float, width: float, last: float, wings: float, split: float = 0
) -> Floats:
    """Pressure dissolves the series at about its `last` line."""
    depths = depth * np.exp(-((np.arange(len(BALMER)) / last) ** 3))
    centres = BALMER + split * (BALMER / BALMER[0]) ** 2
    return _absorbed(wavelength, centres, depths, width * BALMER_WIDTHS, wings)


def o_stars(wavelength: Floats) -> Floats:
    """And hot subdwarfs, which libraries lack."""
    ionised, neutral = (_lines(wavelength, lines, 1, 1.5) for lines in (IONISED_HELIUM, HELIUM))
    shapes = product((3, 7), (4.5, 7), (ionised, ionised * neutral, neutral))
    return np.array(
        [_hydrogen(wavelength, 0.35, width, last, 2) * helium for width, last, helium in shapes]
    )


def white_dwarfs(wavelength: Floats) -> Floats:
    """Types DA, magnetic DA, DB, DZ and DQ."""
    of, hydrogen = partial(_lines, wavelength), partial(_hydrogen, wavelength)
    shapes = product((0.25, 0.7), (6, 12, 22, 36), (2.5, 3.5, 4.7), (1.2, 2.0))
    spectra = [hydrogen(*shape) for shape in shapes]
    for split in (20, 40, 70, 110):  # Zeeman's triplets, in Å at Hβ
        spectra.append(np.prod([hydrogen(0.2, 20, 3, 2, side * split) for side in (-1, 0, 1)], 0))
    spectra += [of(HELIUM, 1, width) for width in (5, 9, 15)]
    for depth, width, metals in product((0.6, 1.8), (4, 9, 20), (0, 0.2, 0.6)):
        spectra.append(of(CALCIUM, depth, width) * of(MAGNESIUM_AND_IRON, metals * depth, width))
    return np.array([*spectra, of(SWAN_BANDS, 0.15, 50)])


def quasars(wavelength: Floats) -> Floats:
    """With narrower and with broader lines."""
    forest = np.where(wavelength < LYMAN_ALPHA, FOREST_TRANSMISSION, 1)
    emitting = np.array(
        [
            1 + sum(ew * _line(wavelength, at, sigma * broad) for at, (ew, sigma) in QUASAR.items())
            for broad in (0.65, 1.2)
        ]
    )
    return np.asarray(forest * emitting)


def galaxies(wavelength: Floats, templates: Templates) -> Floats:
    """An old one, a young one without gas, and some with more and more of it."""
    stars = templates.flux(completed(POPULATION))
    stars = gaussian_filter1d(stars, GALAXY_SIGMA_KMS / templates.step_kms)
    old, young = (np.interp(wavelength, templates.wavelength, mix @ stars) for mix in (OLD, YOUNG))

    def glowing(lines: Mapping[int, float], oxygen_ew: float) -> Floats:
        gas = sum(share * _line(wavelength, at, GAS_SIGMA_KMS) for at, share in lines.items())
        return np.asarray(young * (1 + oxygen_ew * gas))

    return np.array([old, young, glowing(GAS, 10), glowing(GAS, 25), glowing(EXCITED_GAS, 40)])


def _line(wavelength: Floats, centre: float, sigma_kms: float) -> Floats:
    """A Gaussian of unit area."""
    sigma = centre * sigma_kms / C_KMS
    return np.asarray(
        np.exp(-0.5 * ((wavelength - centre) / sigma) ** 2) / sigma / np.sqrt(2 * np.pi)
    )
