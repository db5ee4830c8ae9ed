"""Simulated input files, with spectra from the shipped models."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from astropy.io import fits
from astropy_healpix import xyz_to_healpix

from analysis.rv import model as low
from analysis.star import Star, macroturbulence
from analysis.uves import model as high
from analysis.uves.broadening import broaden
from analysis.uves.parallax import SOLAR_BOLOMETRIC_MAGNITUDE, intrinsic_colour
from core import virus
from core.arrays import Floats
from core.sky import ARCSEC, coordinates, east_and_north, julian_year, moved, unit_vectors
from core.wavelengths import C_KMS, resolution_sigma_kms
from ingest.barycentric import HET, Site, barycentric_velocity
from ingest.hetdex.profile import Profile
from ingest.hetdex.shot import IFU_X_ANGLE

PARANAL = Site(-24.6272, -70.4048, 2648.0)
DITHERS = np.array([[0, 0], [1.27, -0.73], [1.27, 0.73]])
INDEX = [("multiframe", "S20"), ("fiber_id", "S38"), ("ra", "f4"), ("dec", "f4")]
FIBRES = np.dtype([*INDEX, ("calfib", "f4", 1036), ("calfibe", "f4", 1036)])
SKY_VARIANCE, STAR_VARIANCE = 0.4, 0.05  # about S/N 25 at G = 17.5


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
    spread = low.LineSpread(fwhm=virus.QUOTED_AT / virus.RESOLVING_POWER)
    templates = low.load_model().templates(spread)
    spectra = np.exp(templates.emulator(stars[["teff", "logg", "feh"]].to_numpy()))
    factors = (1 + stars["rv"] / C_KMS) / (1 + barycorr / C_KMS)
    flux = np.array(
        [
            np.interp(virus.WAVELENGTH / z, templates.wavelength, s)
            for z, s in zip(factors, spectra, strict=True)
        ]
    )
    level = 4.4e8 * 10 ** (-0.4 * stars["phot_g_mean_mag"].to_numpy())
    return np.asarray(flux * (level / flux[:, 700:900].mean(axis=1))[:, None])


@dataclass(frozen=True)
class Field:
    """A pointing with a row of IFUs, whose x axis points north."""

    ra: float
    dec: float
    ifus: int

    def _sky(self, xy: Floats) -> Floats:
        east, north = east_and_north(self.ra, self.dec)
        return np.asarray(unit_vectors(self.ra, self.dec) + ARCSEC * xy @ np.array([north, east]))

    def _centres(self) -> Floats:
        return np.column_stack(
            [np.zeros(self.ifus), 100 * (np.arange(self.ifus) - (self.ifus - 1) / 2)]
        )

    def stars(self, rng: np.random.Generator) -> pd.DataFrame:
        """Sixteen in each IFU, with Gaia's columns and their true parameters."""
        lattice = np.mgrid[-18:19:12, -18:19:12].reshape(2, -1).T
        xy = (self._centres()[:, None] + lattice).reshape(-1, 2)
        vectors = self._sky(xy + rng.uniform(-2, 2, xy.shape))
        stars = random_parameters(len(xy), rng)
        pixel = xyz_to_healpix(*vectors.T, 4096, order="nested").astype(np.int64)
        magnitude, (ra, dec) = rng.uniform(15, 19.8, len(xy)), coordinates(vectors)
        luminosity = 4.44 - stars["logg"] + 4 * np.log10(stars["teff"] / 5772)
        return stars.assign(
            source_id=(pixel << 35) + rng.integers(2**34, size=len(xy)),
            ref_epoch=2016.0,
            ra=ra,
            dec=dec,
            pmra=rng.normal(0, 15, len(xy)),
            pmdec=rng.normal(0, 15, len(xy)),
            parallax=10 ** (2 - (magnitude - SOLAR_BOLOMETRIC_MAGNITUDE + 2.5 * luminosity) / 5),
            parallax_error=0.02 * 10 ** (0.2 * (magnitude - 15)),
            phot_g_mean_mag=magnitude,
            bp_rp=[*map(intrinsic_colour, stars["teff"], stars["feh"])],
        )

    def write_shot(
        self, folder: Path, stars: pd.DataFrame, mjd: float, number: int, rng: np.random.Generator
    ) -> Path:
        day = f"{date(1858, 11, 17) + timedelta(days=int(mjd)):%Y%m%d}"
        shot_id, seeing = int(day) * 1000 + number, rng.uniform(1.4, 2.2)
        row, column = np.indices((23, 20)).reshape(2, -1)
        bundle = np.column_stack([2.54 * (column - 9.5 + (1 - row % 2) / 2), 2.2 * (row - 11)])
        bundle = bundle[(row % 2 == 1) | (column < 19)]
        xy = (self._centres()[:, None, None] + DITHERS[:, None] + bundle).reshape(-1, 2)
        ra, dec, pmra, pmdec = stars[["ra", "dec", "pmra", "pmdec"]].to_numpy().T
        vectors = moved(ra, dec, pmra, pmdec, julian_year(mjd) - 2016)
        places = vectors @ np.array(east_and_north(self.ra, self.dec)[::-1]).T / ARCSEC
        barycorr = float(barycentric_velocity(self.ra, self.dec, mjd, HET))
        light = np.zeros((len(xy), 1036), np.float32)
        for place, flux in zip(places, virus_flux(stars, barycorr), strict=True):
            near = np.hypot(*(xy - place).T) < 8
            light[near] += 2 * flux * Profile(seeing).share(xy[near] - place)

        fibres = np.zeros(len(xy), FIBRES)
        fibres["ra"], fibres["dec"] = coordinates(self._sky(xy))
        slot, exposure, fibre = np.indices((self.ifus, 3, len(bundle))).reshape(3, -1)
        frames = [
            f"multi_001_{s:03d}_001_{('LU', 'LL', 'RL', 'RU')[f // 112]}"
            for s, f in zip(slot, fibre, strict=True)
        ]
        fibres["multiframe"] = frames
        fibres["fiber_id"] = [
            f"{shot_id}_{e + 1}_{frame}_{f % 112 + 1:03d}"
            for e, frame, f in zip(exposure, frames, fibre, strict=True)
        ]
        fibres["calfibe"] = np.sqrt(SKY_VARIANCE + STAR_VARIANCE * light)
        fibres["calfib"] = light + fibres["calfibe"] * rng.standard_normal(light.shape, np.float32)
        header = {
            "shotid": shot_id,
            "ra": self.ra,
            "dec": self.dec,
            "pa": 360 - IFU_X_ANGLE,
            "mjd": mjd,
        }
        with h5py.File(path := folder / f"{day}v{number:03d}.h5", "w") as file:
            file["Data/Fibers"] = fibres
            file["Data/FiberIndex"] = fibres[[name for name, _ in INDEX]].astype(INDEX)
            file["Shot"] = pd.DataFrame([header | {"fwhm_virus": seeing}]).to_records(index=False)
        return path


def write_uves(
    path: Path, star: Star, rv: float, snr: float, rng: np.random.Generator, vsini: float = 2.0
) -> None:
    """In ESO's Phase 3 format. The model, and so the file, has lines only in the segments."""
    ra, dec, mjd, power = (
        rng.uniform(0, 360),
        rng.uniform(-70, 10),
        rng.uniform(56000, 58000),
        47_000,
    )
    model = high.load_model()
    vmac = macroturbulence(star.teff, star.logg)
    lines = broaden(model.flux(np.array(star.labels)), resolution_sigma_kms(power), vmac, vsini)
    wavelength = np.arange(4770, 6830, 0.02)
    rest = wavelength * (1 + barycentric_velocity(ra, dec, mjd, PARANAL) / C_KMS) / (1 + rv / C_KMS)
    grid = model.segments.wavelength
    inside = np.abs(grid.take(np.searchsorted(grid, rest), mode="clip") - rest) < 0.05
    flux = np.where(inside, np.interp(rest, grid, lines), 1.0) * 1000 * (wavelength / 5800)
    error = np.sqrt(flux * 1000) / snr
    arrays = {"WAVE": wavelength, "FLUX": rng.normal(flux, error), "ERR": error}
    columns = [
        fits.Column(n, f"{len(a)}{'D' if n == 'WAVE' else 'E'}", array=a[None])
        for n, a in arrays.items()
    ]
    cards = {"OBJECT": path.stem, "INSTRUME": "UVES", "RA": ra, "DEC": dec, "MJD-OBS": mjd}
    cards |= {
        "SPECSYS": "TOPOCENT",
        "SPEC_RES": power,
        "OBSGEO-B": PARANAL.latitude,
        "OBSGEO-L": PARANAL.longitude,
    }
    primary = fits.PrimaryHDU(header=fits.Header(cards))
    fits.HDUList([primary, fits.BinTableHDU.from_columns(columns, name="SPECTRUM")]).writeto(path)
