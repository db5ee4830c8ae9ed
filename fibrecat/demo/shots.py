"""Simulated HETDEX shot files."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from fibrecat.core.arrays import Floats
from fibrecat.core.sky import ARCSEC, coordinates, east_and_north, julian_year, moved, unit_vectors
from fibrecat.demo.stars import virus_flux
from fibrecat.ingest.barycentric import HET, barycentric_velocity
from fibrecat.ingest.hetdex.profile import Profile
from fibrecat.ingest.hetdex.shot import IFU_X_ANGLE

DITHERS = np.array([[0, 0], [1.27, -0.73], [1.27, 0.73]])
INDEX = [("multiframe", "S20"), ("fiber_id", "S38"), ("ra", "f4"), ("dec", "f4")]
FIBRES = np.dtype([*INDEX, ("calfib", "f4", 1036), ("calfibe", "f4", 1036)])
SKY_VARIANCE, STAR_VARIANCE = 0.4, 0.05  # about S/N 25 at G = 17.5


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
        along = 100 * (np.arange(self.ifus) - (self.ifus - 1) / 2)
        return np.column_stack([np.zeros(self.ifus), along])

    def places(self, rng: np.random.Generator) -> pd.DataFrame:
        """Positions for sixteen stars in each IFU."""
        lattice = np.mgrid[-18:19:12, -18:19:12].reshape(2, -1).T
        xy = (self._centres()[:, None] + lattice).reshape(-1, 2)
        ra, dec = coordinates(self._sky(xy + rng.uniform(-2, 2, xy.shape)))
        return pd.DataFrame({"ra": ra, "dec": dec, "ref_epoch": 2016.0})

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
        header = {"shotid": shot_id, "ra": self.ra, "dec": self.dec, "pa": 360 - IFU_X_ANGLE}
        header |= {"mjd": mjd, "fwhm_virus": seeing}
        with h5py.File(path := folder / f"{day}v{number:03d}.h5", "w") as file:
            file["Data/Fibers"] = fibres
            file["Data/FiberIndex"] = fibres[[name for name, _ in INDEX]].astype(INDEX)
            file["Shot"] = pd.DataFrame([header]).to_records(index=False)
        return path
