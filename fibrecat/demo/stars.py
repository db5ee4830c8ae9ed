"""Low-resolution spectra of simulated stars, from the shipped model."""

import numpy as np
import pandas as pd

from fibrecat.analysis.rv.labels import completed
from fibrecat.analysis.rv.model import load_model
from fibrecat.analysis.rv.templates import VIRUS
from fibrecat.core import virus
from fibrecat.core.arrays import Floats
from fibrecat.core.wavelengths import C_KMS


def virus_flux(stars: pd.DataFrame, barycorr: float = 0.0) -> Floats:
    """In 1e-17 erg/s/cm²/Å, for each star's parameters, velocity and G magnitude."""
    templates = load_model().templates(VIRUS)
    spectra = templates.flux(completed(stars))
    factors = (1 + stars["rv"] / C_KMS) / (1 + barycorr / C_KMS)
    pairs = zip(factors, spectra, strict=True)
    flux = np.array([np.interp(virus.WAVELENGTH / z, templates.wavelength, s) for z, s in pairs])
    level = 4.4e8 * 10 ** (-0.4 * stars["phot_g_mean_mag"].to_numpy())
    return np.asarray(flux * (level / flux[:, 700:900].mean(axis=1))[:, None])
