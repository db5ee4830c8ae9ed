"""Stars as the `stars` analysis gets them, without a database."""

from dataclasses import fields, replace

import numpy as np

from fibrecat.analysis.rv.result import Result
from fibrecat.analysis.stars import job
from fibrecat.core.settings import Settings
from fibrecat.core.spectrum import Resolution, Spectrum
from fibrecat.db.stars import Gaia, Star, Visit

WAVELENGTH = np.linspace(4000, 5000, 2000)
LOW = Spectrum("", WAVELENGTH, np.ones(2000), np.full(2000, 0.03), barycorr=0.0)
HIGH = replace(LOW, resolution=Resolution.HIGH, instrument="UVES")
ERRORS = {"rv_err": 5.0, "teff_err": 100.0, "logg_err": 0.2, "feh_err": 0.1}
SUN = Result(0, rv=0.0, teff=5772, logg=4.44, feh=0.0, **ERRORS)
# The Sun at 200 pc, towards the north Galactic pole (Casagrande & VandenBerg 2018).
FAR_SUN = Gaia(192.86, 27.13, pmra=0.0, pmdec=0.0, phot_g_mean_mag=4.67 + 6.505, bp_rp=0.82)


def star_of(gaia, spectra, results):
    """Its velocity is that of the first unflagged visit."""
    visits = []
    for i, (spectrum, result) in enumerate(zip(spectra, results, strict=True)):
        values = {field.name: getattr(result, field.name, None) for field in fields(Visit)}
        values |= {"spectrum_id": i, "instrument": spectrum.instrument, "snr": spectrum.snr}
        values |= {"is_high": spectrum.resolution == "high", "barycorr": spectrum.barycorr}
        values |= {"zero_point": 0.0, "zero_point_err": 0.0, "spectrum": spectrum}
        values["elements"] = ()
        visits.append(Visit(**values))
    good = [(visit.rv, visit.rv_err) for visit in visits if visit.flags == 0]
    snr = max(visit.snr for visit in visits)
    return Star(gaia, visits, snr, len(good), *(good[0] if good else (None, None)), None)


def analysed(gaia, *visits, **settings):
    """`visits` are pairs of a spectrum and its fit."""
    star = star_of(gaia, *zip(*visits, strict=True))
    (row,) = job.analyser(Settings(stars=settings))([star])
    return row
