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


def simulate_benchmarks(folder: Path, rng: np.random.Generator) -> pd.DataFrame:
    (folder / "uves").mkdir(parents=True)
    stars = pd.DataFrame(UVES_STARS, columns=["teff", "logg", "feh"])
    stars["rv"] = rng.normal(0, 50, len(stars))
    stars["object"] = [f"star{i + 1}" for i in stars.index]
    for teff, logg, feh, rv, name in stars.itertuples(index=False):
        write_uves(folder / "uves" / f"{name}.fits", Star.typical(teff, logg, feh), rv, 60, rng)
    stars.to_csv(folder / "benchmarks.csv", index=False)
    return stars
