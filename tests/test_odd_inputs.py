"""Inputs rebuilt from other tools' bug reports, and real files of other projects."""

import runpy

import pytest

import fibrecat
from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers.gaia import read_gaia
from fibrecat.ingest.readers.labels import read_labels

pytestmark = pytest.mark.filterwarnings("ignore")
DELTA_ERI = -5.60  # km/s, from the UVES file that these are made from
WITH_A_FRAME = """espresso_pipeline_s1d.fits wave_vac_column.fits ctype_wave.fits jd_in_mjd.fits
    ra_in_hours.fits pc_matrix.fits iraf_four_bands.fits iraf_multispec.fits natural_log_axis.fits
    one_byte_too_long.fits wavelength_flux_flux_err.fits smhr_table.fits stale_cd_matrix.fits"""
TEXTS = "ivar_third_column.txt order_wave_flux.txt pandas_default.csv polarimetry.txt"


@pytest.fixture(scope="module")
def odd(data, tmp_path_factory):
    makers = runpy.run_path(data.parent / "tools/odd_inputs.py")["MAKERS"]
    folder = tmp_path_factory.mktemp("odd")

    def make(name):
        makers[name](folder / name)
        return folder / name

    return make


@pytest.mark.parametrize("name", [*WITH_A_FRAME.split(), *TEXTS.split()])
def test_delta_eri_in_any_guise(odd, name):
    (spectrum,) = fibrecat.read(odd(name), frame="barycentric" if name in TEXTS else None)
    fit = fibrecat.fit(spectrum)
    assert (fit.rv, fit.flags) == (pytest.approx(DELTA_ERI, abs=0.35), 0)
    assert fit.teff == pytest.approx(4954, abs=150)  # Heiter et al. (2015)
    assert spectrum.snr == pytest.approx(129, rel=0.1)


def test_folders_of_arms_and_of_mixed_formats(odd):
    (whole,) = fibrecat.read(odd("three_arms"))
    assert fibrecat.fit(whole).rv == pytest.approx(DELTA_ERI, abs=0.35)
    assert len(fibrecat.read(odd("folder_with_ecsv"))) == 2


@pytest.mark.parametrize(
    ("name", "velocities", "tolerance"),
    [
        ("lamost_medium_old.fits", [DELTA_ERI], 3),
        ("lamost_medium_new.fits", [DELTA_ERI], 3),
        ("low_resolution_image.fits", [110], 12),  # as SDSS measured it
        ("wave_flux_ivar_rows.fits", [110, 110], 12),
        ("desi_coadd.fits", [110], 12),
    ],
)
def test_low_and_medium_resolution(odd, name, velocities, tolerance):
    fits = fibrecat.fit_all(fibrecat.read(odd(name)))
    assert [fit.rv for fit in fits] == pytest.approx(velocities, abs=tolerance)


@pytest.mark.parametrize("name", ["gaia_vizier.tsv", "gaia_colfits.fits", "gaia_inline_fits.vot"])
def test_gaia_extracts(odd, name):
    sources = read_gaia(odd(name), "dr3", False, None, {}).table
    assert (len(sources), sources.source_id.iloc[0]) == (200, 597743311687984768)


def test_designations_of_another_release(odd):
    with pytest.raises(BadInputError, match="Gaia dr2"):
        read_gaia(odd("gaia_dr2_designations.csv"), "dr3", False, None, {})


@pytest.mark.parametrize(
    "name", ["with_extinction_ratio.csv", "in_second_table.fits", "v_rad.csv", "mrt.txt"]
)
def test_labels(odd, name):
    assert read_labels(odd(f"labels_{name}"), {}).table.rv.tolist() == [34, 33, 35, 34.5, 33.3]


def test_real_galah_arms_are_one_spectrum_with_galahs_velocity(data):
    (whole,) = fibrecat.read(sorted(data.glob("formats/21*.fits")))
    assert fibrecat.fit(whole).rv == pytest.approx(-18.68, abs=0.6)
    assert (whole.source_id, whole.gaia_release) == (3335074476514836608, "dr2")


@pytest.mark.parametrize(
    ("name", "resolution", "span", "count"),
    [
        ("J040618.2030525.fits", "low", (3280, 5105), 1),
        ("KPNO21_2011.fits", "low", (3547, 5159), 1),
        ("TRES.fits", "high", (3850, 9097), 1),
        ("HD122563R.fits", "high", (5434, 6814), 1),
        ("rj130.2075.fits", "high", (4977, 6421), 1),
        ("coadd-sv3-dark-26065.fits", "low", (3599, 9821), 2),
        ("XShooter_XQ100.fits.gz", "low", (9815, 18230), 1),
    ],
)
def test_real_files_of_other_projects(data, name, resolution, span, count):
    spectra = fibrecat.read(data / "formats" / name)
    assert [spectrum.resolution for spectrum in spectra] == [resolution] * count
    assert spectra[0].wavelength[[0, -1]] == pytest.approx(span, abs=1)


def test_real_subaru_orders_give_the_stars_known_velocity(data):
    fit = fibrecat.fit(data / "formats/HD122563R.fits", frame="topocentric")
    assert fit.rv == pytest.approx(-26.2, abs=1)  # Jofré et al. (2014)
