"""Abundances, line by line: on simulated stars, and on real ones against published values."""

from dataclasses import replace

import numpy as np
import pytest

from fibrecat.analysis.star import Star
from fibrecat.core.flags import Flag
from fibrecat.ingest.readers.spectra import read_spectrum
from tests.high_resolution import SUBGIANT, fit, observe

ELEMENTS = {"Li", "Na", "Mg", "Al", "Si", "Ca", "Sc", "Ti", "V", "Cr", "Mn", "Co", "Ni", "Zn"}
ELEMENTS |= {"Y", "Ba", "Eu"}
HALO_GIANT = Star(4900, 1.9, -2.6, 1.8, 0.4, 0.3)


def by_element(result):
    return {row.element: row for row in result.abundances}


@pytest.mark.parametrize("seed", range(3))
def test_any_pattern_of_abundances_is_recovered(seed):
    varied = ["Na", "Al", "Sc", "V", "Mn", "Co", "Zn", "Y", "Ba", "Eu"]
    pattern = dict(
        zip(varied, np.random.default_rng(seed).uniform(-0.3, 0.6, len(varied)), strict=True)
    )
    found = by_element(fit(observe(replace(SUBGIANT, others=tuple(pattern.items())), snr=400)))
    assert set(found) == ELEMENTS
    assert {name: found[name].x_fe for name in varied} == pytest.approx(pattern, abs=0.06)
    assert not any(found[name].is_limit or found[name].flags for name in varied)


def test_weak_line_gives_a_limit_above_the_truth_that_falls_with_the_noise():
    noisy, clean = (fit(observe(HALO_GIANT, snr=snr)) for snr in (30, 150))
    limits = [by_element(result)["Eu"] for result in (noisy, clean)]
    assert [(row.is_limit, row.x_fe_err) for row in limits] == [(True, None)] * 2
    assert limits[0].x_fe - 0.3 > limits[1].x_fe > 0
    (line,) = (row for row in clean.line_abundances if row.element == "Eu")
    assert (line.species, line.wavelength, line.is_limit) == ("Eu II", 6645.1, True)


def test_errors_cover_the_scatter_from_noise():
    clean, rng = observe(HALO_GIANT, snr=1e4), np.random.default_rng(2)
    error = clean.flux_err * 1e4 / 50
    rows = [
        by_element(fit(replace(clean, flux=rng.normal(clean.flux, error), flux_err=error)))
        for _ in range(12)
    ]
    for name in ("Cr", "Ni", "Sc", "Ba"):
        values = np.array([row[name].x_fe for row in rows])
        assert abs(values.mean()) < 0.05
        assert values.std() < rows[0][name].x_fe_err < 0.25


def test_errors_include_those_of_the_parameters():
    spectrum = observe(Star.typical(4700, 2.4, 0.0), snr=300)
    free = fit(spectrum)
    held = fit(spectrum, {name: getattr(free, name) for name in ("teff", "logg", "feh", "vmic")})
    assert by_element(free)["Ba"].x_fe_err > 1.5 * by_element(held)["Ba"].x_fe_err


def test_corrections_are_recorded_where_they_hold():
    def lines(star):
        return {row.wavelength: row for row in fit(observe(star, snr=300)).line_abundances}

    dwarf, giant = lines(Star.typical(6000, 4.25, -0.5)), lines(Star.typical(4700, 2.0, -0.5))
    assert [dwarf[w].nlte for w in (6252.56, 5711.09, 5512.98, 6707.81, 6176.81)] == [
        *("Amarsi+2022 3D NLTE", "Matsuno+2024 3D NLTE", "MPIA 1D NLTE", "Wang+2021 3D NLTE", None)
    ]
    assert giant[6252.56].nlte.endswith("extended")
    assert (giant[5711.09].nlte, giant[5711.09].nlte_correction) == (None, None)


def test_iron_at_the_metal_poor_turn_off_has_the_published_correction():
    """Amarsi et al. (2022): 0.3-0.4 dex for Fe I, 0.1-0.2 for Fe II, less the Sun's 0.02-0.06."""
    found = fit(observe(Star.typical(6400, 4.2, -2.2), snr=500))
    ionised = [row.nlte_correction for row in found.line_abundances if row.species == "Fe II"]
    assert found.feh - found.feh_lte == pytest.approx(0.31, abs=0.07)
    assert np.mean(ionised) == pytest.approx(0.11, abs=0.07)


def test_abundances_share_their_fits_flags_and_skip_masked_lines():
    spectrum = observe(snr=5)
    found = fit(replace(spectrum, flux=np.where(spectrum.wavelength > 6600, np.nan, spectrum.flux)))
    assert all(row.flags & Flag.LOW_SNR for row in (*found.abundances, *found.line_abundances))
    assert not {"Li", "Al", "Eu"} & set(by_element(found))


def test_solar_twin_has_its_published_pattern(data):
    """18 Sco by Brewer et al. (2016), as [X/H], and its A(Li) of 1.62 (Meléndez et al. 2014)."""
    published = {"Na": 0.003, "Mg": 0.044, "Al": 0.03, "Si": 0.032, "Ca": 0.049, "Ti": 0.021}
    published |= {"V": 0.034, "Cr": 0.043, "Mn": 0.026, "Ni": 0.029, "Y": 0.092}
    star = fit(read_spectrum(data / "uves/benchmark_text/UVES_18Sco.txt.gz"))
    found = {name: row.x_fe + star.feh for name, row in by_element(star).items()}
    assert {name: found[name] for name in published} == pytest.approx(published, abs=0.06)
    assert found["Li"] + 1.05 == pytest.approx(1.62, abs=0.12)


def test_catalogue_holds_every_element_and_its_lines(worked):
    rows = worked.table(
        """SELECT element, a.x_fe, count(*) AS lines
           FROM vac.abundances AS a JOIN vac.line_abundances USING (spectrum_id, element)
           JOIN vac.spectra USING (spectrum_id) WHERE object = 'b0' GROUP BY 1, 2"""
    ).set_index("element")
    assert set(rows.index) == ELEMENTS
    assert rows.lines["Ni"] == 20
    assert rows.x_fe["Ni"] == pytest.approx(0, abs=0.03)
