"""Sums of visits, and distances, of real stars that were set aside. `seen` takes the others."""

import sys
from functools import partial

import numpy as np
import pandas as pd

import fibrecat
from benchmarks import velocities
from benchmarks.harness import DATA
from benchmarks.low_resolution_stars import as_virus, observed, stars
from benchmarks.reference_stars import references
from fibrecat.analysis.modelfile import GALAXY
from fibrecat.analysis.rv.fit import fit_spectra
from fibrecat.analysis.stars.analyse import analyse
from fibrecat.analysis.stars.galaxy import load_galaxy
from fibrecat.analysis.statistics import scatter
from fibrecat.db.stars import Gaia
from tests.star_inputs import star_of

M92_PC = 8500  # Baumgardt & Vasiliev (2021)
RNG = np.random.default_rng(0)


def fit(spectra):
    return fit_spectra(spectra, velocities.model())


def analysed(inputs):
    run = partial(analyse, fit=fit, galaxy=load_galaxy(GALAXY), threshold=0.65)
    others = ["parameter_origin", "star_spectra", "star_abundances"]
    return pd.DataFrame(map(vars, run(inputs))).drop(columns=others).astype(float)


def show(title, miss, error):
    miss, pull = miss.dropna(), (miss / error).dropna()
    if miss.empty:
        return
    print(f"{title}: {len(miss)}, {miss.median():+.3f} ± {scatter(miss):.3f}", end="; ")
    print(f"over errors {scatter(pull):.2f}, or {pull.std():.2f} by the standard deviation")


def visits(table, low, high):
    table, inputs = pd.concat([table] * 3, ignore_index=True), []
    true = RNG.normal(0, 80, len(table))
    for spectrum, rv in zip(table.spectrum, true, strict=True):
        three = [
            observed(as_virus(spectrum, rv - move), RNG.uniform(low, high), RNG, barycorr=move)
            for move in RNG.uniform(-25, 25, 3)
        ]
        inputs.append(star_of(Gaia(0, 0), three, fit(three)))
    rows = analysed(inputs)
    print(f"three visits at S/N {low}-{high}: {rows.rv.notna().mean():.0%} have a velocity")
    show(
        "  rv of those from the sum", (rows.rv - true)[rows.n_rv == 0], rows.rv_err[rows.n_rv == 0]
    )
    show("  feh", (rows.feh - table.hr_feh).where(rows.feh_is_limit == 0), rows.feh_err)


def distances(table):
    table = table.dropna(subset=["distance", "phot_g_mean_mag", "ra"]).reset_index()
    spectra = [observed(as_virus(spectrum), 30, RNG) for spectrum in table.spectrum]
    photometry = table[["ra", "dec", "phot_g_mean_mag", "bp_rp"]].to_dict("records")
    triples = zip(photometry, spectra, fit(spectra), strict=True)
    rows = analysed([star_of(Gaia(**gaia), [s], [fitted]) for gaia, s, fitted in triples])
    miss, error = np.log(rows.distance / table.distance), rows.distance_err / rows.distance
    print(f"{len(rows)} stars without a parallax; flags:", rows["flags"].value_counts().to_dict())
    for name, chosen in (
        ("all", rows.logg < 9),
        ("dwarfs", rows.logg > 3.5),
        ("giants", rows.logg <= 3.5),
    ):
        show(f"  ln distance, {name}", miss[chosen], error[chosen])


def m92():
    table = references().query("unit == 'M92'").reset_index()
    gaia = pd.read_csv(DATA / "highres/reference/m92_gaia.csv", index_col=0)
    gaia.columns = gaia.columns.str.replace("_error", "_err")
    gaia = gaia.loc[table.star, gaia.columns.intersection([*Gaia.__annotations__])]
    fits = [fibrecat.fit(DATA / file) for file in table.file]
    pairs = zip(gaia.to_dict("records"), fits, strict=True)
    rows = analysed([star_of(Gaia(**row), [each.spectrum], [each]) for row, each in pairs])
    print("M92; flags:", rows["flags"].value_counts().to_dict())
    show("  ln distance", np.log(rows.distance / M92_PC), rows.distance_err / rows.distance)
    for name in ("teff", "logg"):
        show(f"  {name}", rows[name] - table[name], rows[f"{name}_err"])


def main(seen=False):
    table = stars("miles").query(velocities.FGK)
    table = table[table["name"].map(velocities.is_set_aside) != seen]
    distances(table)
    visits(table, 3.6, 4.9)
    visits(table, 5, 9)
    if not seen:
        m92()


if __name__ == "__main__":
    main(seen="seen" in sys.argv)
