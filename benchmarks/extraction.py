"""Extraction against the truth of simulated shots, and its speed against reading a shot."""

import itertools
import os
import shutil

import h5py
import numpy as np
import pandas as pd

from benchmarks.harness import make_shots, scratch, seconds
from fibrecat.analysis.statistics import scatter

HARD = (
    "--pairs 0.25 --cosmic-rays 1e-4 --beta 3.9 --seeing-slope -0.2 --seeing-error 0.08 "
    "--pointing-error 0.15"
)
QUERY = """SELECT shot_id, source_id, snr, flux, flux_err
           FROM vac.spectra JOIN vac.spectrum_data USING (spectrum_id)"""


def compare(folder, found):
    """The figures by which extraction is judged. `found` holds the rows of QUERY."""
    truth = pd.read_csv(folder / "truth.csv").assign(true=list(np.load(folder / "truth_flux.npy")))
    rows = truth[truth.coverage > 0.1].merge(found, "left", ["shot_id", "source_id"])
    missed, rows = rows.snr.isna().sum(), rows.dropna(subset="snr")
    flux, error, true = (np.stack(rows[name]) for name in ("flux", "flux_err", "true"))
    weight = np.nan_to_num(error**-2)
    ratio = np.nansum(flux * weight, axis=1) / (true * weight).sum(axis=1)
    pulls = (flux - true) / error
    spikes = (flux - true * np.clip(ratio, 0.8, 1.2)[:, None]) / np.hypot(error, 0.03 * true) > 5
    lone, snr = (rows.neighbour > 6).to_numpy(), rows.ideal_snr.to_numpy()
    pairs = rows.neighbour.between(1.8, 3.5).to_numpy() & (snr > 10)
    faint = pulls[lone & (snr < 20)]
    return {
        "stars above 10% coverage": len(rows) + missed,
        "missed": missed,
        "lone: median flux over true": np.median(ratio[lone]),
        "lone: median flux error above S/N 10": np.median(np.abs(ratio - 1)[lone & (snr > 10)]),
        "lone: S/N over ideal": np.median((rows.snr / snr)[lone]),
        "lone: width of residuals over errors": scatter(faint[np.isfinite(faint)]),
        "lone: cosmic rays left per spectrum": spikes[lone].sum(axis=1).mean(),
        "pairs: median flux error": np.median(np.abs(ratio - 1)[pairs]),
    }


def accuracy():
    with scratch() as catalogue:
        shots = catalogue.folder / "shots"
        make_shots(shots, f"--ifus 20 --fields 4 --seed 101 {HARD}")
        catalogue.run("ingest", "gaia", shots / "gaia.csv")
        figures = {}
        paper = dict.fromkeys(
            ("hetdex__deblend", "hetdex__reject_cosmic_rays", "hetdex__refine_profile"), False
        )
        for name, settings in {"as in the paper": paper, "default": {}}.items():
            catalogue.run("ingest", "hetdex", shots, "--offline", **settings)
            figures[name] = compare(shots, catalogue.table(QUERY))
        print(pd.DataFrame(figures).round(3))


def read_fibres(path):
    with h5py.File(path) as file:
        return file["Data/Fibers"][:]


def speed(copies=20):
    """The cost of each further shot, since a run pays for starting Python only once."""
    with scratch() as catalogue:
        shots = catalogue.folder / "shots"
        make_shots(shots, f"--ifus 78 --stars-per-ifu 1 --seed 102 {HARD}")
        (first,) = shots.glob("*.h5")
        for number in range(1, copies):
            with h5py.File(shutil.copy(first, shots / f"copy{number}.h5"), "r+") as file:
                header = file["Shot"][:]
                header["shotid"] += number
                file["Shot"][:] = header
        catalogue.run("ingest", "gaia", shots / "gaia.csv")
        files, releases = sorted(shots.glob("*.h5")), (f"hdr1.{n}" for n in itertools.count())

        def ingest(count, jobs):
            """The best of three runs. Another data release has every file read again."""
            command = "ingest", "hetdex", *files[:count], "--offline", f"--jobs={jobs}"
            runs = [catalogue.run(*command, f"--data-release={next(releases)}") for _ in range(3)]
            return min(runs, key=lambda run: run.seconds)

        os.sync()
        plain = np.median([seconds(lambda: read_fibres(first)) for _ in range(7)])
        for jobs in (1, 2):
            few, every = ingest(2, jobs), ingest(copies, jobs)
            each = (every.seconds - few.seconds) / (copies - 2)
            print(f"{jobs} jobs: 2 shots {few}; {copies} shots {every}")
            print(f"each further shot {each:.2f} s, {each / plain:.2f} of a plain read")


if __name__ == "__main__":
    accuracy()
    speed()
