"""Extraction from shot files and cubes, without a database."""

import h5py
import numpy as np
import pandas as pd
import pytest
from astropy.io import fits

from fibrecat.core import virus
from fibrecat.core.errors import BadInputError
from fibrecat.core.settings import HetdexSettings
from fibrecat.core.sky import unit_vectors
from fibrecat.demo.shots import FIBRES
from fibrecat.ingest import hetdex
from fibrecat.ingest.hetdex.cube import open_cube
from fibrecat.ingest.hetdex.shotfile import mask_file, open_shot_file
from fibrecat.ingest.hetdex.stars import Field, Sources
from tests.cubes import write_cube
from tests.golden import assert_golden
from tests.surveys import FIELD

SETTINGS = HetdexSettings()
COSMIC_RAY = 300  # its pixel
# Arcseconds north and east of the centre, and G. The last two are a pair.
STARS = np.array([(-15, -14, 15.5), (-14, 13, 16.5), (0.3, 0.2, 17.5), (14, -15, 18.5)])
STARS = np.vstack([STARS, [(15, 14, 17.0), (17, 15.5, 18.0)]])
SHAPE = 1 - 0.5 * np.exp(-(((virus.WAVELENGTH - 4861) / 6) ** 2)) + (virus.WAVELENGTH - 4500) / 4e3
TRUTH = 10 ** (-0.4 * (STARS[:, 2:] - 21.3)) * SHAPE


def sky(offsets):
    north, east = offsets.T / 3600
    return FIELD.ra + east / np.cos(np.radians(FIELD.dec)), FIELD.dec + north


SOURCES = Sources(np.arange(len(STARS)), unit_vectors(*sky(STARS[:, :2])), STARS[:, 2])


@pytest.fixture(scope="module")
def shot(tmp_path_factory):
    """Moffat profiles on three dithers, made without the product's own profile or models."""
    row, column = np.indices((23, 20)).reshape(2, -1)
    bundle = np.c_[2.54 * (column - 9.5 + (1 - row % 2) / 2), 2.2 * (row - 11)]
    bundle = bundle[(row % 2 == 1) | (column < 19)]
    dithered = (bundle + np.array([[0, 0], [1.27, -0.73], [1.27, 0.73]])[:, None]).reshape(-1, 2)
    places = np.vstack([dithered + np.array([0, east]) for east in (-100, 0, 100)])
    knots = [3500, 4000, 4500, 5000, 5500], [-0.74, -0.40, -0.08, 0.08, 0.20]
    refraction = np.polyval(np.polyfit(*knots, 3), virus.WAVELENGTH)
    face = [(x, y) for x in np.linspace(-0.6, 0.6, 5) for y in np.linspace(-0.6, 0.6, 5)]
    face = [point for point in face if np.hypot(*point) < 0.75]
    alpha2, light = 1.7**2 / (4 * (2 ** (1 / 3.5) - 1)), np.zeros((len(places), 1036))
    for star, flux in zip(STARS[:, :2], TRUTH, strict=True):
        near = np.hypot(*(places - star).T) < 8
        north, east = (places[near] - star).T[..., None]
        r2 = np.array([(north + x - refraction) ** 2 + (east + y) ** 2 for x, y in face])
        light[near] += 2 * flux * 2.5 * 0.75**2 / alpha2 * ((1 + r2 / alpha2) ** -3.5).mean(axis=0)
    fibres = np.zeros(len(places), FIBRES)
    fibres["ra"], fibres["dec"] = sky(places)
    fibres["multiframe"] = [f"multi_001_{i // 1344:03d}_001_LL" for i in range(len(places))]
    fibres["fiber_id"] = [f"{i // 112}_LL_{i % 112 + 1:03d}" for i in range(len(places))]
    fibres["calfibe"] = np.sqrt(0.4 + 0.05 * light)
    fibres["calfib"] = np.random.RandomState(0).normal(light, fibres["calfibe"])
    fibres["calfib"][np.hypot(*(places - STARS[2, :2]).T).argmin(), COSMIC_RAY] += 200
    header = {"shotid": 20200908007, "ra": FIELD.ra, "dec": FIELD.dec, "pa": 358.45}
    header |= {"mjd": 59100.3, "fwhm_virus": 1.6}
    with h5py.File(path := tmp_path_factory.mktemp("shot") / "20200908v007.h5", "w") as file:
        file["Data/Fibers"], file["Shot"] = fibres, pd.DataFrame([header]).to_records(index=False)
    return path


def extract(opened, sources=SOURCES):
    with opened as shot:
        field = Field(shot, sources, SETTINGS)
        light = shot.read(field.rows)
        return [match.spectrum for match in field.extract(light, field.refined_profile(light))]


def residuals_over_errors(spectra, truth):
    pulls = np.array([(s.flux - true) / s.flux_err for s, true in zip(spectra, truth, strict=True)])
    return np.nanstd(np.delete(pulls, COSMIC_RAY, axis=1), axis=1)


@pytest.fixture(scope="module")
def cubes(shot):
    """The later writer's errors are 3.8 times the earlier's."""
    path = write_cube(shot, shot.with_name("cube.fits"))
    earlier = extract(open_cube(path, None))
    with fits.open(path, "update") as hdus:
        hdus["ERROR"].data *= 3.8
    return earlier, extract(open_cube(path, None))


def test_extraction_gives_the_recorded_numbers(shot, cubes):
    spectra = extract(open_shot_file(shot, SETTINGS)) + cubes[0]
    numbers = {name: [getattr(s, name) for s in spectra] for name in ("barycorr", "flags")}
    numbers["log snr"] = [np.log(s.snr) for s in spectra]
    numbers["contamination"] = [s.contamination for s in spectra]
    for name in ("flux", "flux_err", "continuum", "coverage"):
        numbers[f"log {name}"] = [
            np.log(getattr(s, name)[[COSMIC_RAY, 695, 1000]]) for s in spectra
        ]
    assert_golden("extraction", hetdex.REVISION, numbers, dict.fromkeys(numbers, 5e-4))


def test_cube_of_either_writer_gives_true_fluxes_and_honest_errors(cubes):
    for spectra in cubes:
        ratios = [np.nanmedian(s.flux / true) for s, true in zip(spectra, TRUTH, strict=True)]
        assert ratios == pytest.approx([1] * len(STARS), abs=0.04)
        # The brightest, at S/N 85, also shows how the profile differs from the star's.
        assert residuals_over_errors(spectra, TRUTH)[1:] == pytest.approx([1] * 5, abs=0.1)


@pytest.mark.parametrize("writer", ["before_2026_04", "since_2026_04"])
def test_cubes_from_hetdexs_own_writers(data, writer):
    folder = data / "formats/hetdex_writer"
    stars, truth = pd.read_csv(folder / "stars.csv"), np.load(folder / "true_flux.npy")
    sources = Sources(stars.index, unit_vectors(stars.ra, stars.dec), stars.phot_g_mean_mag.values)
    spectra = extract(open_cube(next((folder / writer).iterdir()), None), sources)
    assert residuals_over_errors(spectra, truth) == pytest.approx([1] * 5, abs=0.1)
    ratios = [np.nanmedian(s.flux / true) for s, true in zip(spectra, truth, strict=True)]
    assert ratios == pytest.approx([1] * 5, abs=0.015)


def test_mask_is_found_wherever_it_is_kept(shot, tmp_path):
    (data := tmp_path / "hdr3/reduction/data").mkdir(parents=True)
    (path := data / shot.name).symlink_to(shot)
    (tmp_path / "mine").mkdir()
    settings = HetdexSettings(masks=tmp_path / "mine")
    assert mask_file(path, settings) is None
    with open_shot_file(path, settings) as opened:
        assert any("hetdex.masks" in note for note in opened.missing_corrections)
    for folder in ("hdr4/reduction/mask/current", "hdr5/reduction/mask/current", data, "mine"):
        (mask := tmp_path / folder / f"m{shot.name}").parent.mkdir(parents=True, exist_ok=True)
        mask.touch()
        assert mask_file(path, settings) == mask
    with pytest.raises(BadInputError, match="mine/m20200908v007"):
        extract(open_shot_file(path, settings))
    with h5py.File(mask, "w") as file:
        file["CalfibDQ"] = np.full(3 * 1344, 128, [("calfib_dq", "i2", 1036)])
    assert extract(open_shot_file(path, settings)) == [None] * len(STARS)
