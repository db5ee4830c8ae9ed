"""Files of spectra."""

import gzip
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from core import virus
from core.errors import BadInputError
from core.spectrum import Frame, Medium
from ingest.labels import read_labels
from ingest.readers.highres import Stated, read_high_resolution
from ingest.readers.lowres import open_spectra
from ingest.readers.pixels import tidy_pixels
from tests.surveys import write_random_table

WAVELENGTH = np.linspace(5000, 5010, 501)
FLUX = 1 + 0.1 * np.sin(np.arange(501.0))


def read_all(path):
    with open_spectra(path) as file:
        return [spectrum for batch in file.batches(pytest.fail) for spectrum in batch]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{w:.3f} {f:.6f}"),
        ("A star\n\nWavelength (nm);Flux\n", "{nm:.4f};{f:.6f}"),
        ("# flux wave\n", "{f:.6f}\t{w:.3f}"),
        ("waveobs,flux,err\n", "{nm:.4f},{f:.6e},0"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_text_spectra_in_any_layout_agree(tmp_path, header, row, order):
    lines = [
        row.format(w=w, nm=w / 10, f=f)
        for w, f in zip(WAVELENGTH[::order], FLUX[::order], strict=True)
    ]
    (tmp_path / "s.txt").write_text(
        header + "\n".join(lines).replace(".", "," if ";" in row else ".")
    )
    spectrum = read_high_resolution(tmp_path / "s.txt")
    assert np.allclose([spectrum.wavelength, spectrum.flux], [WAVELENGTH, FLUX])
    assert (spectrum.flux_err > 0).all()
    assert spectrum.barycorr is None


def test_vacuum_wavelengths_become_air():
    wavelength, _, _ = tidy_pixels(np.linspace(6564.614, 6600, 501), FLUX, None, Medium.VACUUM)
    assert wavelength[0] == pytest.approx(6562.801, abs=0.002)  # Hα


@pytest.mark.parametrize("fill", [np.nan, 0.0, 0.97])
def test_filled_gaps_are_bad_pixels(fill):
    flux = FLUX.copy()
    flux[100:200] = fill
    assert np.flatnonzero(
        np.isnan(tidy_pixels(WAVELENGTH, flux, None, Medium.AIR)[1])
    ).tolist() == [*range(100, 200)]


def test_options_state_only_what_a_file_does_not(survey):
    stated = Stated(20_000, Frame.BARYCENTRIC)
    spectrum = read_high_resolution(next((survey.folder / "uves").iterdir()), stated)
    assert (spectrum.resolving_power, spectrum.frame) == (47_000, Frame.TOPOCENTRIC)


def test_every_real_high_resolution_file_loads_but_the_blue_arm(data, catalogue):
    manifest = pd.read_csv(data / "uves/manifest.csv")
    files = [data / "uves" / name for name in manifest.file]
    refusal = catalogue.run("ingest", "uves", *files, "-j1", status=1).err.splitlines()[:-1]
    assert len(refusal) == 1
    assert "blue_arm.fits: covers 3760-4987 Å" in refusal[0]
    catalogue.run("work", "uves")
    rows = manifest.assign(name=[file.name for file in files]).merge(
        catalogue.table("TABLE vac.uves_parameters")
    )
    assert len(rows) == len(manifest) - 1
    assert (rows["shift"] - rows.measured_shift_kms).abs().max() < 1
    assert (rows.rv.notna() == rows.frame.isin(["topocentric", "heliocentric"])).all()
    assert (rows.barycorr - rows.header_barycor_kms).abs().max() < 0.06
    assert (rows.vsini.notna() == rows.rv.notna()).all()  # the same files state a resolving power


def test_two_chips_become_one_spectrum_in_whichever_order_they_arrive_or_change(catalogue, survey):
    whole = read_high_resolution(survey.folder / "uves/=Sun twin.fits")
    pixels = np.column_stack([whole.wavelength, whole.flux, whole.flux_err])
    red = whole.wavelength > 5800
    for name, part in (
        ("uvu_a.txt", pixels[red]),
        ("uvl_a.txt", pixels[~red]),
        ("uvu_a.txt", pixels[red][:-9]),
    ):
        np.savetxt(catalogue.folder / name, part, "%.4f")
        catalogue.run("ingest", "uves", name)
        assert catalogue.count("vac.spectra") == 1
    assert catalogue.value("SELECT cardinality(flux) FROM vac.spectrum_data") == len(pixels) - 9
    assert len(catalogue.run("fit", "uvu_a.txt", "uvl_a.txt").out.splitlines()) == 2


def test_mapping_table_names_the_stars(catalogue, survey):
    (catalogue.folder / "names.csv").write_text("file,star\n=Sun twin.fits,18 Sco\n")
    catalogue.run("ingest", "uves", survey.folder / "uves", "--objects", "names.csv", "-j1")
    assert set(catalogue.table("TABLE vac.spectra").object) == {"18 Sco", "b1"}


def test_bad_files_are_named_and_the_rest_go_on(catalogue, survey):
    good = survey.folder / "uves/=Sun twin.fits"
    bad = {
        "empty.txt": (b"", "is empty"),
        "cut.fits": (good.read_bytes()[:500_000], "is truncated"),
        "cut.txt.gz": (gzip.compress(b"5000 1\n" * 9999)[:-20], "may be truncated"),
        "bomb.txt.gz": (gzip.compress(bytes(90_000_000), 6), "expands more than"),
        "words.txt": (b"not a spectrum\n", "neither known column names nor"),
    }
    for name, (content, _) in bad.items():
        (catalogue.folder / name).write_bytes(content)
    lines = catalogue.run("ingest", "uves", *bad, "absent.fits", good, status=1).err.splitlines()
    for line, (name, (_, cause)) in zip(lines, bad.items(), strict=False):
        assert f"{name}: " in line
        assert cause in line
    assert "absent.fits: No such file" in lines[len(bad)]
    assert catalogue.count("vac.spectra") == 1


def test_one_bad_row_leaves_the_rest_of_a_table(catalogue):
    errors = np.float32([[1], [0], [1]]) * np.ones(1036, "f4")
    write_random_table(catalogue.folder / "t.fits", 3, flux_err=errors)
    assert (
        "s0-1, which has no good pixel"
        in catalogue.run("ingest", "spectra", "t.fits", status=1).err
    )
    assert catalogue.count("vac.spectra") == 2


def test_table_that_does_not_state_its_medium_is_refused(tmp_path):
    write_random_table(tmp_path / "t.fits", 1, header={"MEDIUM": None})
    with pytest.raises(BadInputError, match="MEDIUM"):
        read_all(tmp_path / "t.fits")


def test_native_lamost_file_equals_its_row_in_the_spectrum_table(data):
    (native,) = read_all(data / "lowres/native/spec-55859-F5902_sp03-232.fits.gz")
    row = read_all(data / "lowres/lamost_spectra.fits.gz")[0]
    assert np.allclose(native.wavelength[: len(row.flux)], row.wavelength, atol=0.002)
    assert (native.instrument, native.barycorr, native.ra) == ("LAMOST", 0, pytest.approx(row.ra))


@pytest.mark.parametrize("layout", ["catalogue 1", "catalogue 2", "get_spectra", "remedy"])
def test_hetdex_files_of_extracted_spectra(tmp_path, layout):
    flux = np.float32(np.random.default_rng(0).uniform(1, 2, (2, 1036)))
    flux[0, 5], error = -999, np.ones_like(flux)
    rows = Table(
        {"source_id": [7, 8], "RA": [1.0, 2.0], "DEC": [3.0, 4.0], "shotid": [20200101005] * 2}
    )
    images = {"SPEC": flux.T, "SPEC_ERR": error.T, "WAVELENGTH": virus.WAVELENGTH}
    if layout == "catalogue 1":
        images |= {"SPEC": 2 * flux, "SPEC_ERR": error, "SPEC_OBS": flux, "SPEC_OBS_ERR": error}
        rows["source_type"] = ["star", "lae"]
    elif layout == "get_spectra":
        rows["spec"], rows["spec_err"], images = flux, error, {}
    elif layout == "remedy":
        rows.remove_column("shotid")
        rows["obs_id"], images = ["20200101v005"] * 2, {"spectra": flux, "error": error}
    hdus = [
        fits.BinTableHDU(rows, name="catalog"),
        *(fits.ImageHDU(v, name=n) for n, v in images.items()),
    ]
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(tmp_path / "h.fits")
    first, *rest = read_all(tmp_path / "h.fits")
    assert len(rest) == (layout != "catalogue 1")
    assert (first.name, first.shot_id, first.source_id) == ("20200101005:7", 20200101005, None)
    assert np.array_equal(first.flux, np.where(flux[0] < 0, np.nan, flux[0]), equal_nan=True)
    assert -31 < first.barycorr < -28  # a star at RA 0 in January


CELLS = st.one_of(
    st.floats().map(str), st.integers().map(str), st.text(max_size=4), st.just("5000")
)
NAMES = st.lists(
    st.sampled_from(["wave", "flux", "err", "teff", "ra", "dec", "source_id", "name", "#"]),
    max_size=5,
)


@given(NAMES, st.lists(st.lists(CELLS, max_size=5), max_size=25), st.sampled_from(",; \t|"))
@pytest.mark.filterwarnings("ignore")
def test_any_text_gives_a_result_or_a_clear_error(tmp_path, names, rows, separator):
    (path := tmp_path / "t.txt").write_text(
        "\n".join(separator.join(row) for row in [names, *rows])
    )
    with suppress(BadInputError):
        assert not (read_labels(path, "dr3").teff < 1000).any()
    with suppress(BadInputError):
        assert (np.diff(read_high_resolution(path).wavelength) > 0).all()


@pytest.fixture(scope="module")
def small_table(tmp_path_factory):
    write_random_table(path := tmp_path_factory.mktemp("fuzz") / "t.fits", 1, ra=[1.0], dec=[2.0])
    return path.read_bytes()


@given(
    st.lists(
        st.tuples(st.integers(0, 6000), st.sampled_from(b" 09-'=TEx\0")), min_size=1, max_size=30
    )
)
@pytest.mark.filterwarnings("ignore")
def test_any_damaged_fits_gives_a_result_or_a_clear_error(tmp_path, small_table, damage):
    content = bytearray(small_table)
    for place, byte in damage:
        content[place // 80 * 80 + place % 30] = byte
    (path := tmp_path / "t.fits").write_bytes(content)
    for reader in (lambda: read_all(path)[0], lambda: read_high_resolution(path)):
        with suppress(BadInputError):
            assert (np.diff(reader().wavelength) > 0).all()
    with suppress(BadInputError):
        assert "teff" in read_labels(path, "dr3")
