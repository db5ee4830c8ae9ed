"""Simulated high-resolution spectra, and a short way to fit them."""

import tempfile
from pathlib import Path

import numpy as np

from fibrecat.analysis.star import Star
from fibrecat.analysis.uves import job
from fibrecat.core.settings import Settings, UvesSettings
from fibrecat.demo.uves import write_uves
from fibrecat.ingest.readers.spectra import read_spectrum

SUBGIANT = Star(5300, 3.7, -0.4, 1.2, 0.2, 0.1)


def observe(star=SUBGIANT, rv=0.0, snr=100, vsini=6.0):
    with tempfile.TemporaryDirectory() as folder:
        write_uves(
            path := Path(folder, "star.fits"), star, rv, snr, np.random.default_rng(0), vsini
        )
        return read_spectrum(path)


def fit(spectrum, fix=None, **settings):
    return job.analyser(Settings(uves=UvesSettings(**settings)), fix)([spectrum])[0]
