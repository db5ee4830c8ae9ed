"""The opacity of spectral lines in LTE (Gray 2005, chapter 11)."""

import re

import numpy as np
import pandas as pd
from numba import njit
from numpy.typing import NDArray
from scipy.special import gamma, wofz

from fibrecat.analysis.synthesis.atmospheres import ATOMIC_MASS, BOLTZMANN
from fibrecat.analysis.synthesis.gas import Gas
from fibrecat.analysis.synthesis.linelists import EV_ANGSTROM
from fibrecat.core.arrays import Floats

CROSS_SECTION = 0.026540  # πe²/mc in cm²/s
BOHR_RADIUS, LIGHT, ANGSTROM, KMS = 5.29177e-9, 2.99792458e10, 1e-8, 1e5  # in cm and cm/s
KELVIN_PER_EV = 11604.5
DAMPING_KELVIN = 1e4  # the temperature for which damping constants are listed
ABO_ABOVE, ABO_SPEED = 20, 1e6  # such van der Waals values are σ.α, at this speed in cm/s
NEGLIGIBLE = 3e-5  # of the flux: each line is followed outwards until it takes away less
# The Voigt function is looked up near a line's centre, by damping and distance in Doppler widths.
TABLE_STEP, TABLE_END = 0.02, 6.0
_AXIS = np.arange(0, TABLE_END + 2 * TABLE_STEP, TABLE_STEP)
VOIGT = wofz(_AXIS + 1j * _AXIS[:, None]).real.copy()

Transitions = NDArray[np.void]


def with_damping(lines: pd.DataFrame) -> pd.DataFrame:
    """Where a list gives no constant: the classical radiative one, and typical collisional ones."""
    metal = lines["species"] != "H 1"
    upper_ev = lines["excit"] + EV_ANGSTROM / lines["wlcent"]
    neutral = lines["species"].str.endswith("1")
    usual = {
        "gamrad": np.log10(2.22e15 / lines["wlcent"] ** 2),
        "gamqst": np.where(neutral, np.interp(upper_ev, [5.0, 7.0], [-6.1, -4.6]), -6.5),
        "gamvw": -7.7,
    }
    filled = {name: lines[name].mask(metal & (lines[name] == 0), usual[name]) for name in usual}
    return lines.assign(**filled)


def transitions(lines: pd.DataFrame, species: list[str]) -> Transitions:
    """A record for each line, with its constants as `line_opacity` needs them."""
    index = pd.Categorical(lines["species"], species).codes.astype(np.int64)
    mass = np.array([_mass(name) for name in species])[index]
    listed = lines["gamvw"].to_numpy()
    is_abo = listed > ABO_ABOVE
    section, alpha = np.divmod(listed, 1)
    # Anstee & O'Mara (1995), equation 3, doubled for the full width.
    speed = np.sqrt(8 * BOLTZMANN * DAMPING_KELVIN / np.pi / ATOMIC_MASS * (1 / 1.008 + 1 / mass))
    abo = 2 * (4 / np.pi) ** (alpha / 2) * gamma(2 - alpha / 2) * section * BOHR_RADIUS**2
    abo *= ABO_SPEED * (speed / ABO_SPEED) ** (1 - alpha)
    columns = {
        "species": index,
        "mass": mass * ATOMIC_MASS,
        "wavelength": lines["wlcent"],
        "excitation": lines["excit"],
        "gf": 10 ** lines["gflog"],
        "radiative": 10 ** lines["gamrad"],
        "stark": 10 ** lines["gamqst"],
        "waals": np.where(is_abo, abo, 10 ** np.minimum(listed, 0)),
        "waals_power": np.where(is_abo, (1 - alpha) / 2, 0.3),
    }
    return np.asarray(pd.DataFrame(columns).to_records(index=False))


def _mass(species: str) -> float:
    from pysme.abund import _atom_weight, elements

    atoms = re.findall(r"([A-Z][a-z]?)(\d?)", species.split()[0])
    return float(sum(_atom_weight[elements.index(a)] * int(count or 1) for a, count in atoms))


def line_opacity(
    lines: Transitions, gas: Gas, vmic: float, wavelength: Floats, negligible: float = NEGLIGIBLE
) -> Floats:
    """In cm²/g, by depth and wavelength."""
    layers = gas.temperature, gas.electrons, gas.perturbers, negligible / (gas.visibility + 1e-30)
    return np.asarray(_summed(lines, gas.absorbers, *layers, vmic * KMS, wavelength))


def central_depths(lines: Transitions, gas: Gas) -> Floats:
    """Roughly how deep each line would be if it did not saturate."""
    doppler = np.sqrt(2 * BOLTZMANN * gas.temperature / lines["mass"][:, None] + KMS**2)
    boltzmann = np.exp(-KELVIN_PER_EV * lines["excitation"][:, None] / gas.temperature)
    seen = (gas.absorbers[lines["species"]] * boltzmann / doppler * gas.visibility).max(axis=1)
    return np.asarray(
        CROSS_SECTION / np.sqrt(np.pi) * lines["gf"] * lines["wavelength"] * ANGSTROM * seen
    )


@njit(cache=True, fastmath=True)
def _summed(
    lines: Transitions,
    absorbers: Floats,
    temperature: Floats,
    electrons: Floats,
    perturbers: Floats,
    least: Floats,
    vmic: float,
    wavelength: Floats,
) -> Floats:
    opacity = np.zeros((len(temperature), len(wavelength)), np.float32)
    centres = np.searchsorted(wavelength, lines["wavelength"])
    for depth, kelvin in enumerate(temperature):
        per_ev, warmth, row = KELVIN_PER_EV / kelvin, kelvin / DAMPING_KELVIN, opacity[depth]
        for i in range(len(lines)):
            line = lines[i]
            doppler = np.sqrt(2 * BOLTZMANN * kelvin / line["mass"] + vmic**2)
            per_hertz = line["wavelength"] * ANGSTROM / doppler
            lower = absorbers[line["species"], depth] * np.exp(-line["excitation"] * per_ev)
            peak = CROSS_SECTION / np.sqrt(np.pi) * line["gf"] * lower * per_hertz
            if peak < least[depth]:
                continue
            ratio = peak / least[depth]
            peak *= 1 - np.exp(-EV_ANGSTROM / line["wavelength"] * per_ev)  # stimulated emission
            rate = line["radiative"] + line["stark"] * electrons[depth] * warmth ** (1 / 6)
            rate += line["waals"] * perturbers[depth] * warmth ** line["waals_power"]
            damping = rate * per_hertz / (4 * np.pi)
            reach = np.sqrt(np.log(ratio) + ratio * damping / np.sqrt(np.pi))
            per_angstrom = LIGHT / (line["wavelength"] * doppler)
            for pixel, step in ((centres[i], 1), (centres[i] - 1, -1)):
                while 0 <= pixel < len(wavelength):
                    distance = abs(wavelength[pixel] - line["wavelength"]) * per_angstrom
                    if distance > reach:
                        break
                    row[pixel] += peak * _voigt(damping, distance)
                    pixel += step
    return opacity


@njit(cache=True, fastmath=True, inline="always")
def _voigt(damping: float, distance: float) -> float:
    square = damping**2 + distance**2
    if square >= TABLE_END**2:
        series = 1 + (1.5 * distance**2 - 0.5 * damping**2) / square**2
        return float(damping / (np.sqrt(np.pi) * square) * series)
    x, y = damping / TABLE_STEP, distance / TABLE_STEP
    i, j = int(x), int(y)
    below = VOIGT[i, j] + (y - j) * (VOIGT[i, j + 1] - VOIGT[i, j])
    above = VOIGT[i + 1, j] + (y - j) * (VOIGT[i + 1, j + 1] - VOIGT[i + 1, j])
    return float(below + (x - i) * (above - below))
