import json

import numpy as np
import pandas as pd
import pytest

from fibrecat.analysis.star import Star
from fibrecat.demo.uves import write_uves
from fibrecat.ingest.readers.references import read_isochrones
from fibrecat.reports.cluster import deming
from fibrecat.reports.offsets import estimate_offset


def test_appendix_f_recovers_a_known_offset_and_both_scatters():
    rng, star = np.random.default_rng(0), np.repeat(np.arange(80), 4)
    of_stars = rng.normal(0, 50, 80) + rng.normal(0, 30, 80)
    differences = 40 + of_stars[star] + rng.normal(0, 20, len(star))
    found = estimate_offset(differences, star, np.full(len(star), 30.0), 400)
    for estimate, true in (
        (found.pipeline, 40),
        (found.star_scatter, 50),
        (found.spectrum_scatter, 20),
    ):
        assert abs(estimate.value - true) < 3 * estimate.error < 25


def test_few_stars_give_their_plain_mean_and_rms_and_not_the_samplers_prior():
    one = estimate_offset(np.array([12.0]), np.array([0]), np.array([30.0]), 400)
    assert (one.mean, one.rms, one.pipeline, one.star_scatter) == (12, 12, None, None)
    two = estimate_offset(np.array([0.0, 2.0, -7.0]), np.array([0, 0, 1]), np.zeros(3), 400)
    assert (two.n_stars, two.n_spectra, two.mean, two.rms, two.pipeline) == (2, 3, -3, 5, None)


def test_without_repeats_the_offset_is_given_but_not_the_two_scatters():
    differences = np.random.default_rng(0).normal(12, 20, 8)
    found = estimate_offset(differences, np.arange(8), np.zeros(8), 400)
    standard_error = differences.std(ddof=1) / np.sqrt(8)
    assert found.pipeline.value == pytest.approx(differences.mean(), abs=0.3 * standard_error)
    assert 0.9 < found.pipeline.error / standard_error < 1.6
    assert (found.star_scatter, found.spectrum_scatter) == (None, None)


def test_deming_regression_is_not_flattened_by_errors_in_x():
    rng = np.random.default_rng(0)
    x = rng.normal(0, 1, 20_000)
    assert deming(rng.normal(x, 0.5), rng.normal(2 + 0.3 * x, 0.1), ratio=0.04) == pytest.approx(
        (0.3, 2), abs=0.01
    )


def test_cluster_check_recovers_stars_simulated_along_the_m67_isochrone(data, catalogue):
    path, rng = data / "uves/reference/M67_Parsec_4.0Gyr_Z0.017.dat", np.random.default_rng(0)
    isochrone = read_isochrones(path)[0].reset_index()
    places = np.flatnonzero(
        (isochrone.teff > 4400) & (isochrone.logg < 4.5) & (isochrone.logg > 2.2)
    )
    names = []
    for i in places[:: len(places) // 12]:
        names.append(f"member{i}")
        write_uves(
            catalogue.folder / f"member{i}.fits",
            Star.typical(isochrone.teff[i], isochrone.logg[i], 0.06),
            34,
            60,
            rng,
        )
    pd.DataFrame({"object": names, "group": "M67"}).to_csv(
        catalogue.folder / "members.csv", index=False
    )
    catalogue.run("ingest", "uves", *catalogue.folder.glob("*.fits"))
    catalogue.run("ingest", "labels", "members.csv", "--survey", "clusters")
    catalogue.run("work")
    catalogue.run("release", "create", "m67")
    catalogue.run("report", "m67", "--out", "site", "--cluster", "m67", "--isochrone", path)
    check = json.loads((catalogue.folder / "site/validation.json").read_text())["cluster"]
    assert check["n_spectra"] == len(names)
    assert check["feh"]["value"] == pytest.approx(0.06, abs=0.01)
    assert check["slope"]["value"] == pytest.approx(0, abs=0.01)
    assert check["distance"] < 0.3
    page = (catalogue.folder / "site/index.html").read_text()
    assert "cluster.png" in page
    assert "No data. Ingest more than one shot" in page
