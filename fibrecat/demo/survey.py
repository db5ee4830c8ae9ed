"""The demo's input files, and the truth behind them."""

from pathlib import Path

import numpy as np
import pandas as pd

from fibrecat.analysis.star import Star
from fibrecat.demo.milky_way import TRUTH, stars_at
from fibrecat.demo.shots import Field
from fibrecat.demo.uves import write_uves

VISITS = {Field(210.0, 51.0, ifus=6): 2, Field(15.0, 0.3, ifus=4): 1, Field(170.0, 52.0, ifus=4): 1}
LABEL_ERRORS = {"rv": 3, "teff": 70, "logg": 0.12, "feh": 0.08}
FOLLOWED_UP = 2
UVES_STARS = [
    (5770, 4.44, 0.0),
    (6500, 4.1, -0.2),
    (5050, 3.7, 0.1),
    (4700, 2.4, -0.3),
    (5850, 4.2, -0.9),
]


def simulate_shots(folder: Path, rng: np.random.Generator) -> pd.DataFrame:
    """With a Gaia extract, and noisy labels for two stars in five."""
    (folder / "shots").mkdir(parents=True)
    fields = []
    for number, (field, visits) in enumerate(VISITS.items(), 1):
        fields.append(stars_at(field.places(rng), rng))
        for visit in range(visits):
            mjd = 58950.3 + 190 * number + 60 * visit
            field.write_shot(folder / "shots", fields[-1], mjd, number, rng)
    stars = pd.concat(fields, ignore_index=True)
    stars.drop(columns=TRUTH).to_csv(folder / "gaia.csv", index=False)
    labels = stars.sample(frac=0.4, random_state=0)[["source_id", *LABEL_ERRORS]]
    for name, error in LABEL_ERRORS.items():
        labels[name], labels[f"{name}_err"] = rng.normal(labels[name], error), error
    labels.to_csv(folder / "labels.csv", index=False)
    return stars


def simulate_benchmarks(
    folder: Path, surveyed: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """UVES spectra of some standard stars, and of the survey's brightest metal-poor ones."""
    (folder / "uves").mkdir(parents=True)
    standards = pd.DataFrame(UVES_STARS, columns=["teff", "logg", "feh"])
    standards["rv"] = rng.normal(0, 50, len(standards))
    southern = surveyed.query("dec < 20 and feh < -1.2").nsmallest(FOLLOWED_UP, "phot_g_mean_mag")
    stars = pd.concat([standards, southern[[*standards, "ra", "dec"]]], ignore_index=True)
    stars["object"] = [f"star{i + 1}" for i in stars.index]
    for row in stars.itertuples():
        star, path = Star.typical(row.teff, row.logg, row.feh), folder / f"uves/{row.object}.fits"
        position = None if np.isnan(row.ra) else (row.ra, row.dec)
        write_uves(path, star, row.rv, 60, rng, position=position)
    stars = stars.drop(columns=["ra", "dec"])
    stars.to_csv(folder / "benchmarks.csv", index=False)
    return stars
