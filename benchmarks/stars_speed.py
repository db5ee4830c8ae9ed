"""`work stars` on a simulated Milky Way, beside plain NumPy sums over the isochrones.

The argument is the number of stars. As in the papers, a fifth of them have a second visit.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.harness import DATA, scratch, seconds
from fibrecat.analysis.modelfile import GALAXY
from fibrecat.analysis.stars.galaxy import load_galaxy
from fibrecat.analysis.stars.result import StarResult
from fibrecat.analysis.stars.with_gaia import with_gaia
from fibrecat.db.stars import Gaia
from fibrecat.demo.milky_way import TRUTH, stars_at
from tests.surveys import virus_spectra, write_table

DIFFERENT, SPECTRA_IN_A_FILE = 2000, 20_000
QUERIES = {
    "whole sky": "SELECT count(*), avg(distance) FROM {}.stars WHERE feh < -1",
    "cone": "SELECT * FROM {}.cone(200, 45, 120)",
    "look-up": "SELECT * FROM {}.stars WHERE source_id = 77",
}


def bare_distance(points, teff, logg, feh, magnitude, colour, parallax):
    """Without dust, colour, priors or an error."""
    predicted = 10 ** (2 - (magnitude - points["G"]) / 5)
    chi2 = ((10 ** points["log_teff"] - teff) / 100) ** 2 + ((points["log_g"] - logg) / 0.2) ** 2
    chi2 += ((points["feh"] - feh) / 0.15) ** 2 + ((predicted - parallax) / 0.2) ** 2
    return np.exp(-chi2 / 2) @ (1 / predicted) / np.exp(-chi2 / 2).sum()


def same_posterior(points, teff, logg, feh, magnitude, colour, parallax):
    """Distance, extinction, mass, Teff and log g with their errors, under priors like ours."""
    undimmed = 10 ** ((magnitude - points["G"]) / 5 - 2)
    expected = 0.1 * (1 - np.exp(-undimmed / 0.14))
    excess = 2.05 * (colour - points["BP"] + points["RP"])
    a_g = ((expected + excess) / 2).clip(0)
    kpc, teffs = undimmed * 10 ** (-a_g / 5), 10 ** points["log_teff"]
    chi2 = ((teffs - teff) / 100) ** 2 + ((points["log_g"] - logg) / 0.2) ** 2
    chi2 += ((points["feh"] - feh) / 0.15) ** 2 + ((1 / kpc - parallax) / 0.2) ** 2
    chi2 += ((excess - expected) / 0.07) ** 2
    density = np.exp(-kpc / 0.3) + 0.04 * np.exp(-kpc / 0.9) + 0.002 * (1 + (kpc / 8) ** 2) ** -1.5
    weight = points["weight"] * np.exp(-chi2 / 2) * kpc**3 * density
    values = np.array([np.log(kpc), a_g, points["star_mass"], teffs, points["log_g"]])
    means = values @ weight / weight.sum()
    return means, np.sqrt(np.abs(values**2 @ weight / weight.sum() - means**2))


def write_survey(folder, count):
    rng = np.random.default_rng(0)
    places = pd.DataFrame({"ra": rng.uniform(160, 240, count), "dec": rng.uniform(40, 56, count)})
    kinds = stars_at(places[:DIFFERENT], rng)
    stars = kinds.iloc[np.arange(count) % len(kinds)].reset_index(drop=True)
    stars = stars.assign(**places, source_id=stars.index + 1)
    stars.drop(columns=TRUTH).to_csv(folder / "gaia.csv", index=False)
    visits = pd.concat([stars, stars[::5]], ignore_index=True)
    (folder / "spectra").mkdir()
    for seed, part in visits.groupby(visits.index // SPECTRA_IN_A_FILE):
        spectra = virus_spectra(part, np.exp(rng.uniform(np.log(4), np.log(80), len(part))), seed)
        write_table(folder / f"spectra/{seed}.fits", spectra, source_id=part.source_id)


def our_posterior(count=1000):
    """Seconds for each star, in the step that the peers stand for."""
    errors = {"teff_err": 100.0, "logg_err": 0.2, "feh_err": 0.15}
    stars = [StarResult(0, 1, 30, 1, teff=5800, logg=4.4, feh=0.0, **errors)] * count
    rows = [Gaia(200, 45, "dr3", 1.0, 0.2, phot_g_mean_mag=15, bp_rp=0.85)] * count
    return typical(lambda: with_gaia(stars, rows, load_galaxy(GALAXY))) / count


def typical(action):
    return np.median([seconds(action) for _ in range(21)])


def main(count=100_000):
    points = dict(np.load(DATA / "galaxy/mist_isochrones.npz"))
    points["weight"] = points["initial_mass"] ** -2.3
    with scratch() as survey:
        write_survey(survey.folder, count)
        for command in ("ingest gaia gaia.csv", "ingest spectra spectra", "work rv candidates"):
            survey.run(*command.split())
        ours = survey.run("work", "stars", "--jobs", 2)
        print(f"work stars, {count} on two cores: {ours}")
        for peer in (same_posterior, bare_distance):
            each = typical(lambda peer=peer: peer(points, 5800, 4.4, 0, 15, 0.85, 1))
            step, whole = each / our_posterior(), each * count / 2 / ours.seconds
            print(f"{peer.__name__}: {1000 * each:.1f} ms a star", end="; ")
            print(
                f"our sum is {step:.0f} times as fast, and the command {whole:.1f}, core for core"
            )
        survey.run("release", "create", "dr1")
        with survey.connect() as connection:
            for name, query in QUERIES.items():
                for schema in ("vac", "dr1"):
                    text = query.format(schema)
                    spent = typical(lambda text=text: connection.execute(text).fetchall())
                    print(f"{name} in {schema}: {1000 * spent:.2f} ms")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
