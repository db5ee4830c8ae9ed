"""Files that hold one high-resolution spectrum."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

from fibrecat.core.spectrum import Frame
from fibrecat.ingest.readers.pixels import tidy_pixels
from fibrecat.ingest.readers.spectra import Stated, read_spectrum

WAVELENGTH = np.linspace(5000, 5010, 501)
FLUX = 1 + 0.1 * np.sin(np.arange(501.0))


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
    spectrum = read_spectrum(tmp_path / "s.txt")
    assert np.allclose([spectrum.wavelength, spectrum.flux], [WAVELENGTH, FLUX])
    assert (spectrum.flux_err > 0).all()
    assert spectrum.barycorr is None


@pytest.mark.parametrize("fill", [np.nan, 0.0, 0.97])
def test_filled_gaps_are_bad_pixels(fill):
    flux = FLUX.copy()
    flux[100:200] = fill
    assert np.flatnonzero(np.isnan(tidy_pixels(WAVELENGTH, flux, None)[1])).tolist() == [
        *range(100, 200)
    ]


def test_options_state_only_what_a_file_does_not(survey):
    stated = Stated(20_000, Frame.BARYCENTRIC)
    spectrum = read_spectrum(next((survey.folder / "uves").iterdir()), stated)
    assert (spectrum.resolving_power, spectrum.frame) == (47_000, Frame.TOPOCENTRIC)


def test_every_real_high_resolution_file_loads_but_the_blue_arm(data, catalogue):
    manifest = pd.read_csv(data / "uves/manifest.csv")
    files = [data / "uves" / name for name in manifest.file]
    refusal = catalogue.run("ingest", "uves", *files, "-j1", status=1).err
    assert "blue_arm.fits: covers 3760-4987 Å" in refusal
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
    whole = read_spectrum(survey.folder / "uves/=Sun twin.fits")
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
    assert len(json.loads(catalogue.run("fit", "uvu_a.txt", "uvl_a.txt", "--json").out)) == 1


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
    result = catalogue.run("ingest", "uves", *bad, "absent.fits", good, "-j1", status=1)
    lines = result.err.splitlines()
    for line, (name, (_, cause)) in zip(lines, bad.items(), strict=False):
        assert f"{name}: " in line
        assert cause in line
    assert "absent.fits: No such file" in lines[len(bad)]
    assert catalogue.count("vac.spectra") == 1
