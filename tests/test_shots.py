"""Shot files and cubes, and what cron needs of them."""

import json
import os
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.lib.recfunctions import merge_arrays

from fibrecat.core.flags import Flag
from fibrecat.demo.stars import virus_flux
from fibrecat.ingest.hetdex import loader
from tests.cubes import write_cube


@pytest.fixture
def shot(catalogue, survey):
    catalogue.run("ingest", "gaia", survey.folder / "gaia.csv")
    (catalogue.folder / "shots").mkdir()
    return shutil.copy(survey.shots[0], catalogue.folder / "shots" / survey.shots[0].name)


def ingest(catalogue, *options, **settings):
    return catalogue.run("ingest", "hetdex", "shots", "--offline", "-j1", *options, **settings)


def fluxes(catalogue):
    query = "SELECT * FROM vac.spectra JOIN vac.spectrum_data USING (spectrum_id)"
    return catalogue.table(query).set_index("source_id").sort_index()[["flux", "flux_err"]]


def add_columns(path, **columns):
    with h5py.File(path, "r+") as file:
        fibres = file["Data/Fibers"][:]
        extra = np.zeros(
            len(fibres), [(n, v(fibres).dtype, v(fibres).shape[1:]) for n, v in columns.items()]
        )
        for name, values in columns.items():
            extra[name] = values(fibres)
        del file["Data/Fibers"]
        file["Data/Fibers"] = merge_arrays([fibres, extra], flatten=True)


def test_flux_is_per_angstrom_and_matches_are_recorded(catalogue, survey, shot):
    ingest(catalogue)
    stars = survey.stars.sort_values("source_id")
    ratio = np.stack(fluxes(catalogue).flux).sum(axis=1) / virus_flux(stars).sum(axis=1)
    assert np.abs(ratio - 1).max() < 0.03
    assert catalogue.value("SELECT sum(n_fibres) FROM vac.matches") == catalogue.count(
        "vac.matched_fibres"
    )
    assert 2.9 < catalogue.value("SELECT max(separation) FROM vac.matched_fibres") <= 3
    assert catalogue.value("SELECT name = shot_id || ':' || source_id FROM vac.spectra")


def test_touched_copied_or_repeated_shot_adds_nothing(catalogue, shot):
    ingest(catalogue)
    os.utime(shot, (0, 0))
    shutil.copy(shot, shot.with_name("copy.h5"))
    for _ in range(2):
        assert "2 unchanged" in ingest(catalogue).err
    assert catalogue.count("store.spectra") == 48


def test_new_reduction_supersedes_the_old_and_is_no_second_visit(catalogue, shot):
    ingest(catalogue)
    before = np.stack(fluxes(catalogue).flux)
    with h5py.File(shutil.copy(shot, shot.with_name("again.h5")), "r+") as file:
        file["Data/Fibers"]["calfib"] = 2 * file["Data/Fibers"]["calfib"]
    for _ in range(2):
        ingest(catalogue)
        assert np.median(np.stack(fluxes(catalogue).flux) / before) == pytest.approx(2, rel=0.01)
    assert catalogue.value("SELECT max(n_spectra) FROM vac.stars") == 1
    assert catalogue.count("vac.shots") == 1
    assert json.loads(catalogue.run("status", "--json").out)["spectra"]["low"] == 48


def test_offline_shot_waits_for_rows_and_is_redone_when_more_arrive(catalogue, survey):
    command = "ingest", "hetdex", survey.shots[0], "--offline"
    assert "waits" in catalogue.run(*command).err
    assert catalogue.count("vac.shots") == 0
    gaia = pd.read_csv(survey.folder / "gaia.csv")
    for count in (20, 48):
        gaia[:count].to_csv(catalogue.folder / f"{count}.csv", index=False)
        catalogue.run("ingest", "gaia", f"{count}.csv")
        catalogue.run(*command)
        assert catalogue.count("vac.spectra") == count


def test_star_that_moved_into_the_field_and_one_without_motion_are_found(catalogue, survey):
    gaia = pd.read_csv(survey.folder / "gaia.csv")
    gaia.loc[0, ["dec", "pmdec"]] += [-9 * 4.69 / 3600, 9000]  # 4.69 years before the shot
    gaia.loc[1, ["pmra", "pmdec"]] = np.nan
    gaia.loc[2, "phot_g_mean_mag"] = 12
    gaia.to_csv(catalogue.folder / "g.csv", index=False)
    catalogue.run("ingest", "gaia", "g.csv")
    catalogue.run("ingest", "hetdex", survey.shots[0], "--offline")
    found = catalogue.table("TABLE vac.spectra").set_index("source_id").loc[gaia.source_id[:3]]
    assert (found.snr > 4).all()
    assert found["flags"].tolist() == [0, 0, Flag.SATURATED]


def test_damaged_file_is_named_once_and_tried_again_when_it_changes(catalogue, survey, shot):
    damaged = shot.with_name("damaged.h5")
    damaged.write_bytes(survey.shots[1].read_bytes()[:100_000])
    assert "damaged.h5: cannot be read" in ingest(catalogue, status=1).err
    assert catalogue.count("vac.shots") == 1
    assert "damaged.h5" not in ingest(catalogue).err
    assert "damaged.h5" in catalogue.run("status").out
    shutil.copy(survey.shots[1], damaged)
    ingest(catalogue)
    assert catalogue.count("vac.shots") == 2


def test_file_that_changes_while_it_is_read_is_left_for_next_time(catalogue, shot, monkeypatch):
    def touching(*arguments, search=loader.search_patch):
        os.utime(shot, (1, 1))
        return search(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(loader, "search_patch", touching)
        assert "changed while it was read" in ingest(catalogue).err
    assert catalogue.count("store.spectra") == 0
    ingest(catalogue)
    assert catalogue.count("vac.spectra") == 48


def test_mask_table_is_honoured_when_it_arrives_and_dropped_stars_say_why(catalogue, shot):
    ingest(catalogue)
    masks = np.zeros(3 * 1344, [("calfib_dq", "i2", 1036)])
    masks["calfib_dq"][:, 100], masks["calfib_dq"][:, 200], masks["calfib_dq"][:1344] = 8, 2048, 16
    with h5py.File(shot.with_name(f"m{shot.name}"), "w") as file:
        file["CalfibDQ"] = masks
    ingest(catalogue)
    flux = np.stack(fluxes(catalogue).flux)
    assert np.flatnonzero(np.isnan(flux).any(axis=0)).tolist() == [100]
    dropped = catalogue.count("vac.matches WHERE dropped = 'coverage under 5%'")
    assert dropped == 48 - len(flux) == 16


def test_missing_exposure_lowers_the_coverage_and_spares_the_date(catalogue, shot):
    with h5py.File(shot, "r+") as file:
        fibres, header = file["Data/Fibers"][:], pd.DataFrame(file["Shot"][:]).drop(columns="mjd")
        fibres["calfib"][np.arange(len(fibres)) // 448 % 3 == 2] = 0
        file["Data/Fibers"][:] = fibres
        del file["Shot"]
        dates = np.array([([59100.25, 59100.25, 0],)], [("mjd", "f4", 3)])
        file["Shot"] = merge_arrays([header.to_records(index=False), dates], flatten=True)
    ingest(catalogue)
    assert catalogue.value("SELECT mjd FROM vac.shots") == 59100.25
    assert catalogue.value("SELECT avg(coverage) FROM vac.spectra") == pytest.approx(0.62, abs=0.05)


def test_full_frame_sky_and_each_releases_corrections(catalogue, shot):
    assert "calfib_ffsky" in ingest(catalogue, "--sky", "fullframe", status=1).err
    add_columns(
        shot,
        calfib_ffsky=lambda fibres: 3 * fibres["calfib"],
        amp=lambda fibres: np.full(len(fibres), b"LL"),
        fibnum=lambda fibres: np.ones(len(fibres), int),
    )

    def ratios(*options, **settings):
        ingest(
            catalogue,
            "--clear",
            *options,
            hetdex__refine_profile=False,
            hetdex__reject_cosmic_rays=False,
            **settings,
        )
        return np.array(fluxes(catalogue).iloc[0].tolist())

    plain = ratios()
    assert np.allclose(ratios("--sky", "fullframe") / plain, [[3], [1]], rtol=1e-3)
    assert np.allclose(ratios("--data-release", "HDR4") / plain, [[1], [1.07]], rtol=1e-3)
    assert "wdcor" in catalogue.value("SELECT missing_corrections FROM vac.shots")
    np.savetxt(catalogue.folder / "wdcor.txt", [[3000, 0.8], [6000, 0.8]])
    corrected = ratios("--data-release", "hdr4", hetdex__wd_correction="wdcor.txt")
    assert np.allclose(corrected / plain, [[1.25], [1.25 * 1.07]], rtol=1e-3)
    assert "wdcor" not in catalogue.value("SELECT missing_corrections FROM vac.shots")
    in_v_band = (ratios("--data-release", "hdr2.1") / plain)[0, 1012]
    assert in_v_band == pytest.approx(10 ** (-0.4 * 3.1 * 0.02), rel=1e-3)


def test_cube_gives_the_fibres_flux_and_honest_errors_and_no_second_visit(catalogue, shot):
    ingest(catalogue)
    from_fibres = fluxes(catalogue)
    write_cube(shot, shot.with_name("dex_cube_20200908007_001.fits"))
    assert "Added 16 spectra" in ingest(catalogue).err
    assert catalogue.count("vac.spectra") == catalogue.count("vac.matches") == 48
    assert catalogue.value("SELECT n_ifus FROM vac.shots") == 3
    flux, other = (np.stack(table.flux) for table in (fluxes(catalogue), from_fibres))
    changed = (flux != other).any(axis=1)
    assert np.median(np.abs(flux.sum(axis=1) / other.sum(axis=1) - 1)[changed]) < 0.03
    errors = np.stack(fluxes(catalogue).flux_err) / np.stack(from_fibres.flux_err)
    assert 0.95 < np.median(errors[changed]) < 1.35
