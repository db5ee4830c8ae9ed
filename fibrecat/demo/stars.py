"""Simulated stars, with low-resolution spectra from the shipped model."""

import numpy as np
import pandas as pd

from fibrecat.analysis.rv.labels import completed
from fibrecat.analysis.rv.model import load_model
from fibrecat.analysis.rv.templates import VIRUS
from fibrecat.core import virus
from fibrecat.core.arrays import Floats
from fibrecat.core.wavelengths import C_KMS


def random_parameters(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Dwarfs and giants of the disc and, for a fifth of them, of the halo."""
    halo, giant = rng.random(count) < 0.2, rng.random(count) < 0.25
    teff = np.where(giant, rng.uniform(4400, 5200, count), rng.uniform(4500, 6500, count))
    logg = np.where(giant, (teff - 3700) / 450, 4.65 - ((teff - 4500) / 2800) ** 2)
    feh = np.where(halo, rng.normal(-1.6, 0.45, count), rng.normal(-0.2, 0.25, count))
    return pd.DataFrame(
        {
            "teff": teff,
            "logg": logg + rng.normal(0, 0.07, count),
            "feh": feh.clip(-2.8, 0.4),
            "rv": rng.normal(0, np.where(halo, 130, 40)),
        }
    )


def virus_flux(stars: pd.DataFrame, barycorr: float = 0.0) -> Floats:
    """In 1e-17 erg/s/cm²/Å, for each star's parameters, velocity and G magnitude."""
    templates = load_model().templates(VIRUS)
    spectra = templates.flux(completed(stars))
    factors = (1 + stars["rv"] / C_KMS) / (1 + barycorr / C_KMS)
    pairs = zip(factors, spectra, strict=True)
    flux = np.array([np.interp(virus.WAVELENGTH / z, templates.wavelength, s) for z, s in pairs])
    level = 4.4e8 * 10 ** (-0.4 * stars["phot_g_mean_mag"].to_numpy())
    return np.asarray(flux * (level / flux[:, 700:900].mean(axis=1))[:, None])
