"""Stars joined with Gaia and the isochrones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

import fibrecat
from fibrecat.analysis.modelfile import GALAXY
from fibrecat.analysis.stars.galaxy import load_galaxy
from fibrecat.analysis.stars.parallaxes import true_parallaxes
from fibrecat.analysis.stars.result import StarResult
from fibrecat.analysis.stars.second_solution import Fitted, solve
from fibrecat.analysis.stars.with_gaia import with_gaia
from fibrecat.api.models import build_galaxy
from fibrecat.core.flags import Flag
from fibrecat.db.stars import Gaia
from fibrecat.demo.milky_way import stars_at
from fibrecat.ingest.readers.gaia import read_gaia
from fibrecat.ingest.readers.galaxy import read_points
from fibrecat.ingest.readers.references import read_isochrones
from tests.star_inputs import FAR_SUN, LOW, SUN, analysed

ISOCHRONES, DUST = "galaxy/mist_isochrones.npz", "galaxy/dust_ebv_sfd_nside64.fits"


def as_gaia(table):
    known = table[table.columns.intersection([*Gaia.__annotations__])]
    return [
        Gaia(**row) for row in known.astype(object).where(known.notna(), None).to_dict("records")
    ]


@pytest.mark.parametrize(
    ("parallax", "error", "within"), [(None, None, 0.12), (-1.0, 9.0, 0.12), (4.983, 0.01, 0.005)]
)
def test_the_sun_is_found_at_its_distance_whatever_its_parallax(parallax, error, within):
    row = analysed(replace(FAR_SUN, parallax=parallax, parallax_err=error), (LOW, SUN))
    assert row.distance == pytest.approx(200, rel=within)
    assert (row.flags, row.mass) == (0, pytest.approx(1, abs=0.07))
    assert row.a_g < 0.06
    assert abs(row.distance - 200) < 2 * row.distance_err


def test_dust_is_found_from_the_colour():
    gaia = replace(FAR_SUN, ra=300.0, dec=25.0, phot_g_mean_mag=4.67 + 10 + 0.82, bp_rp=1.22)
    row = analysed(gaia, (LOW, SUN))
    assert (row.a_g, row.distance) == (pytest.approx(0.82, abs=0.15), pytest.approx(1000, rel=0.15))


def test_colour_counts_for_less_where_it_is_noisy_or_carbon_reddens_it():
    faint = analysed(replace(FAR_SUN, phot_g_mean_mag=20.5, bp_rp=1.15), (LOW, SUN))
    assert (faint.flags, faint.teff) == (0, pytest.approx(5772, abs=110))
    giant, red = replace(SUN, teff=5200, logg=2.8, feh=-2.5), replace(FAR_SUN, bp_rp=1.25)
    plain, rich = (analysed(red, (LOW, replace(giant, c_fe=c, c_fe_err=0.2))) for c in (0, 2.5))
    assert plain.flags == Flag.GAIA_DISAGREES
    assert (rich.flags, rich.teff) == (0, pytest.approx(5200, abs=200))


def test_wrong_match_keeps_the_spectroscopic_answer_and_is_flagged():
    row = analysed(replace(FAR_SUN, parallax=0.5, parallax_err=0.01), (LOW, SUN))
    assert (row.flags, row.teff, row.mass) == (Flag.GAIA_DISAGREES, pytest.approx(5772), None)


def test_simulated_milky_way_gets_its_distances_within_their_errors():
    rng = np.random.default_rng(0)
    true = stars_at(pd.DataFrame({"ra": np.full(150, 210.0), "dec": 51.0}), rng)
    errors = {"teff": 100.0, "logg": 0.2, "feh": 0.12}
    measured = pd.DataFrame({name: rng.normal(true[name], e) for name, e in errors.items()})
    quoted = {f"{name}_err": error for name, error in errors.items()}
    stars = [StarResult(0, 1, 30, 1, **row, **quoted) for row in measured.to_dict("records")]
    rows = as_gaia(true.rename(columns={"parallax_error": "parallax_err"}))
    found = pd.DataFrame(map(vars, with_gaia(stars, rows, load_galaxy(GALAXY))))
    assert (found["flags"] == 0).mean() > 0.98
    assert 0.7 < ((found.distance - true.distance) / found.distance_err).std() < 1.25
    dwarfs = true.query("logg > 4.3 and feh > -0.4 and parallax > 5 * parallax_error")
    absolute = dwarfs.phot_g_mean_mag + 5 * np.log10(dwarfs.parallax / 100)
    assert np.polyfit(dwarfs.bp_rp, absolute, 1)[0] == pytest.approx(4.5, abs=1)  # Gaia's HRD


def test_giants_of_m92_are_found_at_the_clusters_distance(data):
    """From the parameters of Kirby et al.; Baumgardt & Vasiliev (2021) give 8.5 kpc."""
    gaia = pd.read_csv(data / "highres/reference/m92_gaia.csv", index_col="star")
    known = pd.read_csv(data / "highres/manifest.csv", index_col="star").loc[gaia.index]
    errors = {"teff_err": 110.0, "logg_err": 0.22, "feh_err": 0.1}
    labels = known[["teff", "logg", "feh"]].to_dict("records")
    rows = as_gaia(gaia.rename(columns={"parallax_error": "parallax_err"}))
    stars = [StarResult(0, 1, 50, 1, **row, **errors) for row in labels]
    found = pd.DataFrame(map(vars, with_gaia(stars, rows, load_galaxy(GALAXY))), gaia.index)
    assert found.distance.median() == pytest.approx(8500, rel=0.1)
    assert (found.teff - known.teff).median() == pytest.approx(0, abs=70)


def maybe(lowest, highest):
    return st.none() | st.floats(lowest, highest, allow_subnormal=False).map(lambda x: round(x, 4))


@given(
    st.builds(
        Gaia,
        st.floats(0, 360),
        st.floats(-90, 90),
        **dict.fromkeys(["parallax", "pmra", "pmdec"], maybe(-800, 800)),
        **dict.fromkeys(["parallax_err", "pmra_err", "ruwe", "pseudocolour"], maybe(0, 30)),
        **dict.fromkeys(["pmra_pmdec_corr", "parallax_pmra_corr", "bp_rp"], maybe(-2, 5)),
        phot_g_mean_mag=maybe(-2, 25),
    )
)
@pytest.mark.filterwarnings("error")
def test_no_gaia_row_breaks_a_star(gaia):
    row = analysed(gaia, (LOW, SUN))
    assert (row.rv, row.feh) == (0, 0)
    assert row.teff == pytest.approx(5772, abs=500)
    assert row.distance is None or (row.distance > 0 and 0 < row.distance_err < np.inf)


def test_zero_point_follows_magnitude_colour_and_release(data):
    """Lindegren et al. (2021), table 9: at G = 13.1 and 1.48/µm, on the ecliptic."""
    star = Gaia(0.0, 0.0, parallax=1.0, parallax_err=0.02, phot_g_mean_mag=13.1)
    rows = [replace(star, nu_eff_used_in_astrometry=1.48), star, replace(star, gaia_release="dr2")]
    found = [each.value for each in true_parallaxes([*rows, Gaia(0, 0)])]
    expected = [1 + (37.99 + 16.14 / 3) / 1000, 1.017, 1.029, np.nan]
    assert found == pytest.approx(expected, abs=1e-4, nan_ok=True)

    m67 = read_gaia(data / "gaia/gaia_dr3_m67_allcolumns.csv", "dr3", False, None, {}).table
    m67 = m67.dropna(subset=["nu_eff_used_in_astrometry", "bp_rp"])
    given, guessed = (
        np.array(true_parallaxes(as_gaia(table)))[:, 2]
        for table in (m67, m67.drop(columns="nu_eff_used_in_astrometry"))
    )
    assert np.percentile(np.abs(given - guessed), 95) < 0.002


@pytest.mark.parametrize(("logg", "error"), [(4.2, 1.0), (3.6, 0.08)])
def test_parallax_gives_the_suns_gravity_whatever_the_spectrum_says(logg, error):
    gaia = replace(FAR_SUN, parallax=100.0, parallax_err=0.1, phot_g_mean_mag=4.67)
    (solution,) = solve([Fitted(5772, 50, logg, error, 0, 0.04, 100, 0)], [gaia])
    assert solution.logg_plx == pytest.approx(4.438, abs=0.04)
    assert solution.teff_plx == pytest.approx(5772 + 100 * (solution.logg_plx - logg))


def test_parallax_gives_a_metal_poor_giant_its_seismic_gravity():
    """HD 122563 (Creevey et al. 2019), without a colour."""
    gaia = Gaia(210.63, 9.69, parallax=3.44, parallax_err=0.06, phot_g_mean_mag=5.86)
    (solution,) = solve([Fitted(4598, 80, 1.0, 0.4, -2.6, 0.1, 0, 0)], [gaia])
    assert solution.logg_plx == pytest.approx(1.39, abs=0.08)


def test_parallax_puts_real_m67_stars_on_the_isochrone(data):
    (isochrone,) = read_isochrones(data / "uves/reference/M67_Parsec_4.0Gyr_Z0.017.dat")
    stars = read_gaia(data / "gaia/gaia_dr3_m67_allcolumns.csv", "dr3", False, None, {}).table
    twins = stars.query("ruwe < 1.2 and 1.1 < parallax < 1.2 and 14.3 < phot_g_mean_mag < 14.6")
    dwarfs = slice(int(isochrone.teff.argmax()) // 2, int(np.argmax(isochrone.teff > 5900)))
    expected = np.interp(5780, isochrone.teff[dwarfs], isochrone.logg[dwarfs])
    found = solve([Fitted(5780, 50, 4.0, 1.0, 0.02, 0.04, 0, 0)] * len(twins), as_gaia(twins))
    assert pd.DataFrame(found).logg_plx.median() == pytest.approx(expected, abs=0.06)


def test_parallax_that_arrives_after_the_fit_still_gives_a_second_solution(worked):
    ra, dec = worked.table("SELECT ra, \"dec\" FROM vac.spectra WHERE object = 'b0'").iloc[0]
    text = "source_id,ra,dec,parallax,parallax_error,phot_g_mean_mag,bp_rp\n"
    text += f"5,{ra},{dec},10,0.02,9.2,0.82\n"
    (worked.folder / "g.csv").write_text(text)
    worked.run("ingest", "gaia", "g.csv")
    (row,) = worked.table(
        "SELECT * FROM vac.uves_parameters WHERE logg_plx IS NOT NULL"
    ).itertuples()
    assert 4.25 < row.logg_plx < row.logg - 0.05  # half a magnitude brighter than the Sun
    assert row.logg_plx_err < row.logg_err
    assert worked.value("SELECT parameter_origin FROM vac.stars WHERE source_id = 5") == "uves"


def test_shipped_model_is_what_its_inputs_give(data, tmp_path):
    build_galaxy(data / ISOCHRONES, data / DUST, tmp_path / "galaxy.npz", mend_mist=True)
    for name in ("cells", "dust"):
        built, shipped = (np.load(path)[name] for path in (tmp_path / "galaxy.npz", GALAXY))
        np.testing.assert_allclose(built, shipped, rtol=1e-5, atol=1e-7)


def test_mists_own_files_are_read_with_all_their_ages_and_metallicities(tmp_path):
    names = "EEP log10_isochrone_age_yr initial_mass star_mass log_Teff log_g log_L [Fe/H]_init"
    names += " [Fe/H] Gaia_G_DR2Rev Gaia_G_EDR3 Gaia_BP_EDR3 Gaia_RP_EDR3 phase"
    for feh in (-1.0, 0.25):
        lines = ["# MIST version number = 1.2", "# Yinit Zinit [Fe/H]", f"# 0.25 1E-03 {feh}"]
        for age in (9.0, 10.0):
            lines += ["# " + "-" * 40, "# number of EEPs, cols = 3 14"]
            lines += ["# " + " ".join(map(str, range(1, 15))), f"# {names}"]
            row = f"{age:.6E} 0.9 0.89 3.7E+000 4.5 -0.2 {feh:.6E} {feh - 0.1} 5.2 5.1 5.5 4.5 0"
            lines += [*(f"  {eep} {row}" for eep in range(251, 254)), "", ""]
        (tmp_path / f"{feh}.iso.cmd").write_text("\n".join(lines))
    points = read_points(sorted(tmp_path.iterdir()))
    assert len(points) == 12
    assert points.drop_duplicates().to_numpy().tolist() == [
        [feh, age, 0.9, 0.89, 3.7, 4.5, 5.1, 5.5, 4.5] for feh in (-1.0, 0.25) for age in (9, 10)
    ]


def test_users_own_isochrones_and_dust_are_used_as_they_are(tmp_path):
    """A main sequence in PARSEC's layout, on which the Sun is a magnitude too bright."""
    mass = np.linspace(0.8, 1.2, 200)
    absolute, colour = 3.67 - 11 * np.log10(mass), 0.82 - 2 * np.log10(mass)
    columns = {"Zini": 0.015, "MH": 0.0, "logAge": 9.6, "Mini": mass, "Mass": mass}
    columns |= {"logTe": np.log10(5772 * mass**0.6), "logg": 4.44 - np.log10(mass)}
    columns |= {"Gmag": absolute, "G_BPmag": absolute + colour, "G_RPmag": absolute}
    (tmp_path / "own.dat").write_text("# " + pd.DataFrame(columns).to_csv(sep=" ", index=False))
    dust = fits.table_to_hdu(Table({"EBV": np.zeros(12 * 4**2)}))
    dust.header.update(NSIDE=4, ORDERING="RING")
    dust.writeto(tmp_path / "dust.fits")
    build_galaxy(tmp_path / "own.dat", tmp_path / "dust.fits", tmp_path / "own.npz")
    row = analysed(FAR_SUN, (LOW, SUN), model=tmp_path / "own.npz")
    assert row.distance == pytest.approx(200 * 10**0.2, rel=0.03)

    dust.header["COORDSYS"] = "C"
    dust.writeto(tmp_path / "dust.fits", overwrite=True)
    with pytest.raises(fibrecat.BadInputError, match=r"dust\.fits.*Galactic"):
        build_galaxy(tmp_path / "own.dat", tmp_path / "dust.fits", tmp_path / "own.npz")
