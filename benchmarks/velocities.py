"""Velocities, labels and candidates on MILES stars, in shots made by `make_shots.py`.

The stars are split in three. Each third is observed with a model corrected on the other two.
"""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from benchmarks.harness import DATA, make_shots, scratch
from fibrecat.analysis import modelfile
from fibrecat.analysis.rv.model import load_model
from fibrecat.analysis.statistics import scatter
from fibrecat.analysis.synthesis.correction import Library, corrected
from fibrecat.ingest.readers.references import read_library

MILES = DATA / "lowres/miles.npz"
FOLDS = 3
MAGNITUDES = {"S/N 10": "18.9 19.0", "S/N 30": "17.3 17.4", "mixed": "15.2 19.8"}
FITS = "SELECT source_id, snr, rv, rv_err, teff, logg, feh, flags FROM vac.radial_velocities"
MAP = "SELECT source_id, x, y, p_metal_poor, is_candidate FROM vac.candidates"


def write_model(path, keep):
    model = corrected(load_model().synthetic, Library(*read_library(MILES), 2.5).where(keep))
    modelfile.save(path, {"physics": "LTE"}, model.arrays())


def observe(catalogue, rows, samples, seed):
    """Ingest shots of these rows of MILES, and return the truth."""
    library = catalogue.folder / "library.npz"
    with np.load(MILES) as miles:
        np.savez(library, wave=miles["wave"], flux=miles["flux"][rows])
    pd.read_csv(MILES.with_suffix(".csv")).iloc[rows].to_csv(library.with_suffix(".csv"))
    truths = []
    for sample, count in samples.items():
        number = list(MAGNITUDES).index(sample)
        shots = catalogue.folder / f"shots{number}"
        make_shots(
            shots,
            f"--library {library} --ifus 26 --stars-per-ifu 16 --fields {count} "
            f"--seed {seed + number} --magnitudes {MAGNITUDES[sample]} --centre {100 + number} 40 "
            "--cosmic-rays 1e-4",
        )
        catalogue.run("ingest", "gaia", shots / "gaia.csv")
        catalogue.run("ingest", "hetdex", shots, "--offline")
        for shot in shots.glob("*.h5"):
            shot.unlink()
        truths.append(pd.read_csv(shots / "truth.csv").assign(sample=sample))
    return pd.concat(truths)


def search(catalogue, truth, **settings):
    """Half the MILES stars are labelled, with the metal-poor favoured. The rest are judged."""
    halves = truth.groupby("miles_id").feh.first().rank(method="first") % 2 == 0
    known = truth.miles_id.map(halves)
    labels = truth[known & ((truth.feh < -1) | (truth.source_id % 3 == 0))]
    labels[["source_id", "feh"]].to_csv(catalogue.folder / "labels.csv", index=False)
    catalogue.run("ingest", "labels", "labels.csv", "--survey", "MILES")
    catalogue.run("work", **settings)
    found = catalogue.table(MAP).merge(catalogue.table(FITS)[["source_id", "snr"]]).merge(truth)
    _, nearest = KDTree(found[["x", "y"]]).query(found[["x", "y"]], range(2, 12))
    for name in ("snr", "teff"):
        found[f"near_{name}"] = np.log(found[name].clip(1)).to_numpy()[nearest].mean(axis=1)
    return found[~found.miles_id.map(halves)].query("sample == 'mixed' and 5 <= snr <= 100")


def fit_figures(rows):
    good = rows[rows["flags"] == 0]
    miss = good.rv - good.rv_true
    return {
        "spectra": len(rows),
        "median S/N": rows.snr.median(),
        "unflagged": len(good) / len(rows),
        "rv bias": miss.median(),
        "rv bias, metal-poor": miss[good.feh_true < -1].median(),
        "rv scatter": scatter(miss),
        "residual over error": scatter(miss / good.rv_err),
        "beyond 5σ": (abs(miss / good.rv_err) > 5).mean(),
        **{f"{n} scatter": scatter(good[n] - good[f"{n}_true"]) for n in ("teff", "logg", "feh")},
    }


def search_figures(rows):
    poor, chosen = rows.feh < -1, rows.is_candidate.astype(bool)
    return {
        "spectra": len(rows),
        "metal-poor": poor.mean(),
        "mean p": rows.p_metal_poor.mean(),
        "purity": poor[chosen].mean(),
        "completeness": chosen[poor].mean(),
        "neighbours' S/N correlation": np.log(rows.snr).corr(rows.near_snr),
        "neighbours' Teff correlation": np.log(rows.teff).corr(rows.near_teff),
    }


def real_spectra():
    with scratch() as catalogue:
        catalogue.run("ingest", "spectra", *DATA.glob("lowres/*_spectra.fits.gz"))
        catalogue.run("work", "rv")
        rows = catalogue.table("SELECT name, snr, rv, feh, flags FROM vac.radial_velocities")
    labels = pd.read_csv(DATA / "lowres/lamost_labels.csv")[["name", "subclass", "rv"]]
    lamost = rows.merge(labels, on="name", suffixes=("", "_true")).dropna(subset="rv_true")
    lamost = lamost[(lamost.snr > 15) & lamost.subclass.str[0].isin(list("FGK"))]
    miss = lamost.rv - lamost.rv_true
    print(
        f"\nLAMOST: {len(miss)} FGK, offset {miss.median():+.1f}, scatter {scatter(miss):.1f} km/s"
    )
    m3 = rows[~rows.name.isin(labels.name) & (rows["flags"] == 0)]
    print(
        f"M3: {len(m3)} of 206 unflagged, {m3.rv.median():.0f} km/s, [Fe/H] {m3.feh.median():.2f}"
    )


def main():
    feh = pd.read_csv(MILES.with_suffix(".csv")).feh.to_numpy()
    fold = np.argsort(np.argsort(feh)) % FOLDS
    fits, maps = (
        {"fit": [], "ccf": []},
        {"default": [], "the paper's normalisation": [], "rare": []},
    )
    for k in range(FOLDS):
        held_out = np.flatnonzero(fold == k)
        with scratch() as catalogue, scratch() as rare:
            model = {"rv__model": catalogue.folder / "model.npz"}
            write_model(model["rv__model"], fold != k)
            truth = observe(catalogue, held_out, {"mixed": 2}, 10 * k)
            maps["default"].append(search(catalogue, truth, **model))
            paper = {"candidates__normalisation": "boosted_median"}
            maps["the paper's normalisation"].append(search(catalogue, truth, **model, **paper))
            truth = pd.concat(
                [truth, observe(catalogue, held_out, {"S/N 10": 1, "S/N 30": 2}, 10 * k)]
            )
            for method, found in fits.items():
                catalogue.run("work", "rv", rv__method=method, **model)
                found.append(
                    catalogue.table(FITS).merge(truth, on="source_id", suffixes=("", "_true"))
                )
            rows = np.repeat(held_out, np.where(feh[held_out] < -1, 1, 7))
            maps["rare"].append(
                search(rare, observe(rare, rows, {"mixed": 3}, 10 * k + 5), **model)
            )
    for method, found in fits.items():
        samples = pd.concat(found).query("snr > 5").groupby("sample")
        print(f"method = {method}")
        print(pd.DataFrame({name: fit_figures(rows) for name, rows in samples}).round(3), "\n")
    searches = {title: search_figures(pd.concat(found)) for title, found in maps.items()}
    print(pd.DataFrame(searches).round(3).to_string())
    real_spectra()


if __name__ == "__main__":
    main()
