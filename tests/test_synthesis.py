"""PySME itself: reading its inputs, building models, and fitting with it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fibrecat.analysis import modelfile
from fibrecat.analysis.emulator import Emulator, best_scales
from fibrecat.analysis.star import SUN, Star
from fibrecat.analysis.synthesis import adjustments
from fibrecat.analysis.synthesis.atmospheres import read_atmospheres
from fibrecat.analysis.synthesis.calibration import Standard, calibrate
from fibrecat.analysis.synthesis.formation import Formation
from fibrecat.analysis.synthesis.iron import IronCorrections
from fibrecat.analysis.synthesis.layout import Layout
from fibrecat.analysis.synthesis.linelists import read_line_lists
from fibrecat.analysis.synthesis.published import Literature, Network
from fibrecat.analysis.synthesis.selection import chosen_lines
from fibrecat.analysis.uves.broadening import broaden
from fibrecat.core.spectrum import Spectrum
from tests.departures import write_uniform_departures

MARCS, GES = "marcs_apogee_solarscaled.mod.xz", "ges_atomic_4200-9200.turbospectrum.txt.xz"
LINE_LISTS = ("vald_3400-6900.moog.txt.xz", GES, "mgh_exomol_4750-6850.kurucz.txt.gz")


@pytest.fixture(scope="module")
def marcs(physics):
    return read_atmospheres(physics / MARCS)


@pytest.fixture(scope="module")
def lines(physics):
    return read_line_lists([physics / GES])


def test_emulator_interpolates_a_smooth_function_and_its_derivatives():
    def spectra(labels):
        return np.sin(np.outer(labels[:, 0] / 3000, np.arange(1, 4))) * labels[:, 1:] ** 2

    nodes = np.random.default_rng(0).uniform([4000, 1], [7000, 2], (150, 2))
    emulator = Emulator.train(nodes, spectra(nodes), best_scales(nodes, spectra(nodes)), 3)
    point, steps = np.array([5500, 1.5]), np.diag([1, 1e-3])
    slopes = (spectra(point + steps) - spectra(point - steps)) / 2 / np.diag(steps)[:, None]
    assert emulator(point) == pytest.approx(spectra(point[None])[0], abs=1e-3)
    assert emulator.coefficients(point)[1:] @ emulator.basis == pytest.approx(
        slopes, rel=0.02, abs=1e-5
    )


def test_shipped_models_record_their_making_and_cover_the_survey(private):
    about = json.loads(private.run("models", "show").out)
    assert len(about["stars"]["inputs"]) == 2
    for model in (about["rv"], about["uves"]):
        for name, (low, high) in {"teff": (3900, 7500), "logg": (0.5, 5), "feh": (-3, 0.5)}.items():
            assert model["range"][name][0] <= low < high <= model["range"][name][1]
        assert model["rms_error"]["median"] < 0.005
        assert len(model["inputs"][GES]) == 64
    assert sum(path.stat().st_size for path in modelfile.SHIPPED.iterdir()) < 40e6


def test_marcs_and_atlas_agree_on_the_sun(physics, marcs):
    structures = [
        grid.at(SUN)
        for grid in (marcs, read_atmospheres(physics / "atlas9_odfnew_4000-8000.txt.xz"))
    ]
    first, second = (np.interp([0.3, 1, 3], each.rhox, each.temp) for each in structures)
    assert first == pytest.approx(second, rel=0.02)


def test_pysme_grid_is_read_like_the_models_that_it_holds(marcs, tmp_path):
    from pysme.atmosphere.atmosphere import AtmosphereGrid

    nodes = [
        node
        for node in marcs.nodes
        if 5250 <= node[0] <= 6250 and node[1] >= 4 and 0 <= node[2] <= 0.5
    ]
    grid = AtmosphereGrid(len(nodes), 56)
    for i, (teff, logg, feh, _) in enumerate(nodes):
        labels = {"teff": teff, "logg": logg, "monh": feh}
        for name, value in (vars(marcs.at(Star(teff, logg, feh, 1))) | labels).items():
            np.asarray(grid)[name][i] = value
    with (tmp_path / "grid.sav").open("wb") as file:
        grid.save(file)
    assert read_atmospheres(tmp_path / "grid.sav").at(SUN).temp == pytest.approx(
        marcs.at(SUN).temp, rel=3e-3
    )


def test_line_data_are_mended(lines):
    hydrogen = lines.query("species == 'H 1'")
    assert hydrogen.iloc[-1][["wlcent", "gflog"]].tolist() == pytest.approx(
        [6562.80, 0.710], abs=0.002
    )
    assert hydrogen.gamvw.max() == 80
    barium = lines.query("species == 'Ba 2' and 5853.6 < wlcent < 5853.7")
    assert np.log10((10**barium.gflog).sum()) == pytest.approx(-0.907, abs=0.01)
    assert not lines.query("species != 'H 1'").gamvw.between(0, 20, "neither").any()


def test_grids_of_two_compositions_join_without_a_step(physics):
    grid = read_atmospheres(
        physics / MARCS, physics / "atmospheres/marcs_standard_sphere_t02.mod.xz"
    )
    assert set(grid.nodes[grid.nodes[:, 2] <= -2, 3]) == {0.4}
    electrons = [
        grid.at(Star.typical(4750, 1.5, feh)).xne[30] for feh in np.arange(-4.5, -0.9, 0.25)
    ]
    assert np.abs(np.diff(np.log10(electrons), 2)).max() < 0.02


@pytest.fixture(scope="module")
def iron(marcs, lines):
    """The iron lines of 6200-6255 Å."""
    few = lines.query("species == 'Fe 1' and 6200 < wlcent < 6255 and gflog - excit > -6")
    return Formation.of(marcs, few, Layout(chosen_lines(few)))


@pytest.mark.parametrize("star", [SUN, Star.typical(4300, 4.6, 0), Star.typical(4700, 1.5, -2)])
def test_our_transfer_gives_smes_flux(iron, star):
    ours, sme = iron.unpack(iron(star).values[None])[0][0], iron.by_sme(star)
    assert ours == pytest.approx(sme, abs=0.015)
    assert (1 - ours).sum() == pytest.approx((1 - sme).sum(), rel=0.015)


def test_calibration_finds_a_wrong_log_gf_and_wavelength(iron):
    flux = broaden(iron.by_sme(SUN), 2.7, 3.5, 1.6)
    sun = Standard(Spectrum("sun", iron.layout.everything.wavelength, flux, 0 * flux + 0.002), SUN)
    true, chosen = iron.lines, iron.lines.wlcent.between(6200.2, 6200.4)
    wrong = replace(
        iron, lines=true.assign(gflog=true.gflog + 0.3 * chosen, wlcent=true.wlcent + 0.01 * chosen)
    )
    mended = adjustments.apply(wrong, adjustments.between(wrong, calibrate(wrong, [sun]))).lines
    assert chosen.sum() == 1
    assert (mended.gflog - true.gflog).abs().max() < 0.04
    assert (mended.wlcent - true.wlcent).abs().max() < 0.002


def test_published_networks_give_their_authors_examples(physics):
    files = "amarsi2022_fe_1l-3n.npz", "breidablik_li6708_3n-1l.npz"
    literature = Literature.read([physics / "nlte" / files[0]])
    line = pd.DataFrame(
        [{"excit": 2.998, "wlcent": 12394.97 / 2.589, "gflog": -2.563, "neutral": True}]
    )
    star = Star(5051, 4.0, 4.5 - 7.45, 0.0)
    assert IronCorrections(literature.iron).lte_minus_nlte(star, line) == pytest.approx(
        [-0.136], abs=0.002
    )
    lithium = Network.of(dict(np.load(physics / "nlte" / files[1])))
    assert lithium(np.array([6400, 4.17, -2.74, 2.2])) == pytest.approx(-0.00768, abs=1e-4)


def test_sme_engine_polishes_the_fit_and_records_nlte(physics, data, catalogue):
    sme = {
        "uves__engine": "sme",
        "uves__atmospheres": physics / MARCS,
        "uves__line_lists": json.dumps([str(physics / name) for name in LINE_LISTS]),
        "uves__nlte": write_uniform_departures(catalogue.folder / "fe.grd", 10**-0.05),
    }
    catalogue.run("ingest", "uves", data / "uves/benchmark_text/UVES_18Sco.txt.gz")
    catalogue.run("work", "uves")
    catalogue.run("work", "uves", **sme)
    rows = catalogue.table(
        "SELECT * FROM vac.all_uves_parameters JOIN vac.versions USING (version) ORDER BY version"
    )
    assert rows.physics.tolist() == ["3D NLTE", "NLTE"]
    assert rows.teff[1] == pytest.approx(rows.teff[0], abs=60)
    assert 0.02 < rows.feh[1] - rows.feh[0] < 0.08  # weaker Fe I lines ask for more iron


def test_models_build_makes_usable_models_and_resumes(physics, iron_lines, private, survey):
    command = ["models", "build", "--out=models", "--cache=cache", "--stars=8"]
    command += ["--lines", iron_lines, "--highres-atmospheres", physics / MARCS]
    private.run(*command, "-j1")
    made = {path: path.stat().st_mtime_ns for path in private.folder.glob("cache/*/*")}
    private.run(*command, "--lowres-atmospheres", physics / MARCS)
    assert all(path.stat().st_mtime_ns == time for path, time in made.items())
    assert modelfile.read_about(private.folder / "models/lowres.npz")["syntheses"] == 8
    fitted = private.run(
        "fit", survey.folder / "uves/=Sun twin.fits", "--json", uves__model="models/highres.npz"
    )
    assert json.loads(fitted.out)[0]["rv"] == pytest.approx(30, abs=1)
