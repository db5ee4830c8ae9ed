"""Simulated input that needs no real data."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from astropy.io import fits

from fibrecat.analysis.star import Star
from fibrecat.core import virus
from fibrecat.core.spectrum import Frame, Spectrum
from fibrecat.demo.milky_way import gaia_ids
from fibrecat.demo.shots import Field
from fibrecat.demo.stars import virus_flux
from fibrecat.demo.uves import write_uves

LABELS = ["rv", "teff", "logg", "feh"]
FIELD = Field(0.001, 20.0, 3)  # across RA = 0


@dataclass
class Survey:
    folder: Path
    stars: pd.DataFrame
    shots: list[Path]

    def ingest(self, catalogue):
        catalogue.run("ingest", "gaia", self.folder / "gaia.csv")
        catalogue.run("ingest", "hetdex", *self.shots, "--offline", "--jobs", 1)
        catalogue.run("ingest", "uves", self.folder / "uves", "--jobs", 1)
        for name in ("labels", "benchmarks"):
            catalogue.run("ingest", "labels", self.folder / f"{name}.csv", "--survey", name)


def random_parameters(count, rng):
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


def field_stars(field, rng):
    """With Gaia's columns, which roughly suit their parameters, and large proper motions."""
    places = field.places(rng)
    stars, magnitude = random_parameters(len(places), rng), rng.uniform(15, 19.8, len(places))
    luminosity = 4.44 - stars.logg + 4 * np.log10(stars.teff / 5772)
    return stars.assign(
        source_id=gaia_ids(places, rng),
        **places,
        pmra=rng.normal(0, 15, len(places)),
        pmdec=rng.normal(0, 15, len(places)),
        parallax=10 ** (2 - (magnitude - 4.74 + 2.5 * luminosity) / 5),
        parallax_error=0.02 * 10 ** (0.2 * (magnitude - 15)),
        phot_g_mean_mag=magnitude,
        bp_rp=0.82 + (5040 / stars.teff - 0.873) / 0.45,
    )


def simulate_survey(folder):
    """48 stars in two shots, and two UVES spectra. The labels' velocities are 12 km/s too low."""
    rng = np.random.default_rng(5)
    stars = field_stars(FIELD, rng)
    stars.drop(columns=LABELS).to_csv(folder / "gaia.csv", index=False)
    labels = stars[["source_id", *LABELS]].assign(rv=stars.rv - 12, rv_err=1)
    labels[:36].to_csv(folder / "labels.csv", index=False)
    shots = [FIELD.write_shot(folder, stars, mjd, 7, rng) for mjd in (59100.3, 59200.1)]
    (folder / "uves").mkdir()
    benchmarks = {"=Sun twin": (5770, 4.44, 0.0), "giant α": (4700, 2.4, -0.3)}
    for i, parameters in enumerate(benchmarks.values()):
        write_uves(folder / "uves" / f"b{i}.fits", Star.typical(*parameters), 30.0, 60, rng)
    for i, name in enumerate(benchmarks):
        (folder / "uves" / f"b{i}.fits").rename(folder / "uves" / f"{name}.fits")
    table = pd.DataFrame(benchmarks.values(), columns=LABELS[1:]).assign(object=["B 0", "b-1"])
    table.to_csv(folder / "benchmarks.csv", index=False)
    return Survey(folder, stars, shots)


def virus_spectra(stars, snr, seed=0):
    """One spectrum for each row of parameters, in the barycentric frame."""
    rng, flux = np.random.default_rng(seed), virus_flux(stars.assign(phot_g_mean_mag=18))
    error = np.median(flux, axis=1, keepdims=True) / np.reshape(snr, (-1, 1)) + 0 * flux
    about = {"instrument": virus.NAME, "resolving_power": virus.RESOLVING_POWER}
    about |= {"frame": Frame.BARYCENTRIC, "barycorr": 0.0}
    rows = enumerate(zip(rng.normal(flux, error), error, strict=True))
    return [Spectrum(f"s{seed}-{i}", virus.WAVELENGTH, *row, **about) for i, row in rows]


def write_table(path, spectra, header=None, **columns):
    arrays = {
        n: np.float32([getattr(s, n) for s in spectra]) for n in ("wavelength", "flux", "flux_err")
    }
    columns = {"name": np.array([s.name for s in spectra], "S"), **arrays, **columns}
    columns = {name: np.asarray(values) for name, values in columns.items()}
    table = np.zeros(len(spectra), [(n, v.dtype, v.shape[1:]) for n, v in columns.items()])
    for name, values in columns.items():
        table[name] = values
    cards = {"MEDIUM": "air", "SPECSYS": "BARYCENT", "INSTRUME": "VIRUS", "SPEC_RES": 804}
    cards = {key: value for key, value in (cards | (header or {})).items() if value is not None}
    fits.BinTableHDU(table, fits.Header(cards)).writeto(path, overwrite=True)
    return path


def write_random_table(path, count, seed=0, snr=30, **options):
    """Returns the truth."""
    stars = random_parameters(count, np.random.default_rng(seed))
    spectra = virus_spectra(stars, snr, seed)
    write_table(path, spectra, **options)
    return stars.assign(name=[spectrum.name for spectrum in spectra])


def gaia_rows(count, ra=10.0, step=0.01):
    """Stars in a row along the equator, with ids from 101."""
    ids = np.arange(count)
    rows = {"source_id": 101 + ids, "ra": ra + step * ids, "dec": 0.0, "parallax": 10.0}
    return pd.DataFrame(rows | {"parallax_error": 0.02, "phot_g_mean_mag": 9.7, "bp_rp": 0.82})


def write_image(path, spectrum, span=(0, np.inf), **cards):
    """Part of a spectrum on an even grid, as a 1-D FITS image."""
    inside = (spectrum.wavelength > span[0]) & (spectrum.wavelength < span[1])
    first, last = spectrum.wavelength[inside][[0, -1]]
    scale = {"CRVAL1": first, "CDELT1": (last - first) / (inside.sum() - 1), "CRPIX1": 1}
    path.parent.mkdir(parents=True, exist_ok=True)
    fits.writeto(
        path, np.float32(spectrum.flux[inside]), fits.Header(scale | cards), overwrite=True
    )
    return path


def compress(path):
    """In place, as gzip does."""
    (packed := path.with_name(f"{path.name}.gz")).write_bytes(gzip.compress(path.read_bytes(), 1))
    path.unlink()
    return packed
