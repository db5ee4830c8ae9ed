"""Low-resolution spectra for tests: from the model, and from laboratory wavelengths alone."""

import numpy as np
import pandas as pd

from fibrecat.analysis.rv.fit import fit_spectra
from fibrecat.analysis.rv.model import load_model
from fibrecat.core import virus
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import C_KMS
from fibrecat.demo.stars import virus_flux

SIGMA = 5.6 / 2.355  # VIRUS's, in Å
# Laboratory wavelengths in air. Metal lines have about the Sun's equivalent width and σ, in Å.
BALMER = (4861.33, 4340.47, 4101.74)
MAGNESIUM = {5167.32: (0.9, 0.6), 5172.68: (1.3, 0.8), 5183.60: (1.6, 0.9)}
MAGNESIUM |= {3829.36: (0.9, 0.6), 3832.30: (1.7, 0.9), 3838.29: (1.9, 0.9)}
IRON = {4045.81: (1.2, 0.6), 4063.59: (0.8, 0.5), 4071.74: (0.7, 0.5), 4271.76: (0.8, 0.5)}
IRON |= {4325.76: (0.8, 0.5), 4383.55: (1.0, 0.6), 4404.75: (0.9, 0.5), 5269.54: (0.5, 0.3)}
IRON |= {3820.43: (1.7, 0.8), 3859.91: (1.6, 0.8), 3734.86: (3.0, 1.0), 3719.93: (1.7, 0.8)}


def absorbed(lines, rv=0.0, strength=1.0):
    """The transmission of Gaussian lines at VIRUS's resolution."""
    rest, depth = virus.WAVELENGTH / (1 + rv / C_KMS), 0
    for centre, (equivalent_width, sigma) in lines.items():
        width = np.hypot(sigma, SIGMA)
        depth += equivalent_width / width / 2.507 * np.exp(-0.5 * ((rest - centre) / width) ** 2)
    return np.exp(-strength * depth)


def model_star(teff=5500, logg=4.3, feh=-0.5, rv=0.0, **abundances):
    star = {"teff": teff, "logg": logg, "feh": feh, "rv": rv, "phot_g_mean_mag": 18}
    flux = virus_flux(pd.DataFrame([star | abundances]))[0]
    return flux / np.median(flux)


def observed(flux, snr=30, seed=0):
    error = np.full(len(flux), np.median(flux) / snr)
    about = {"instrument": virus.NAME, "resolving_power": virus.RESOLVING_POWER, "barycorr": 0.0}
    noisy = np.random.default_rng(seed).normal(flux, error)
    return Spectrum("star", virus.WAVELENGTH, noisy, error, **about)


def fit(spectrum, fix=None):
    return fit_spectra([spectrum], load_model(), fix)[0]
