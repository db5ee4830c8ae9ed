"""High-resolution parameters and abundances against published ones, on blind stars.

`python -m benchmarks.parameters seen` shows the stars that the model was made with instead.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.harness import DATA
from benchmarks.reference_stars import LABELS, abundances, references
from fibrecat.analysis.uves.job import analyser
from fibrecat.core.flags import flag_names
from fibrecat.core.settings import Settings, UvesSettings
from fibrecat.ingest.readers.spectra import read_spectrum

# Set aside, with all their spectra, before the model was built. No calibration, error map or
# constant may use them, but for what docs/high-resolution.md says of the three below [Fe/H] = −3.
# A cluster's giants count as one star.
BLIND = {
    *("18Sco", "HD169830", "HD106270", "HD104304", "HD11288", "HD31560", "KOI-244", "HD222368"),
    *("Kepler-56", "16CygA", "KIC10162436", "KIC6106415", "HD145377", "KPS-1", "Gl846"),
    *("Pollux", "ksiHya", "HD220009", "HD140283"),
}
SHOWN = [*LABELS, "feh_lte"]
FAR_OFF = {"teff": 250, "logg": 0.4, "feh_lte": 0.25}


def misses(table, results):
    """Each result minus its reference. References of [Fe/H] are taken to be in LTE."""
    found = pd.DataFrame([vars(row) for row in results], index=table.index)
    reference = table.assign(feh_lte=table.feh)[SHOWN]
    flags = [" ".join(flag_names(row.flags)) for row in results]
    errors = found[[f"{name}_err" for name in LABELS]].astype(float)
    about = table[["star", "unit", "kind", "full"]]
    return pd.concat([about, found[SHOWN].astype(float) - reference, errors], axis=1).assign(
        flags=flags
    )


def summary(rows):
    stars = rows.groupby("unit")[SHOWN].mean()
    line = "{0.teff:.0f} / {0.logg:.3f} / {0.feh:.3f} (LTE {0.feh_lte:.3f})".format
    return (
        f"{len(stars)} stars, offset {line(stars.mean())}, rms {line(np.sqrt((stars**2).mean()))}"
    )


def report_parameters(rows):
    for kind, own in rows.groupby("kind"):
        print(f"  {kind}: {summary(own)}")
    full, good = rows[rows.full], rows[rows["flags"] == ""]
    wrong = (good[list(FAR_OFF)].abs() > pd.Series(FAR_OFF)).any(axis=1)
    print(f"  flags 0: {(full['flags'] == '').sum()} of {len(full)} full-range spectra")
    print(f"  far off with flags 0: {sorted(good.star[wrong])}")
    pulls = pd.DataFrame(
        {name: good[name] / good[f"{name.removesuffix('_lte')}_err"] for name in FAR_OFF}
    )
    rms = np.sqrt((pulls.groupby(good.unit).mean() ** 2).mean())
    print("  rms of residual over error:", rms.round(2).to_dict())


def report_abundances(table, results):
    rows = [
        {"star": star, "element": found.element, "x_fe": found.x_fe}
        for star, result in zip(table.star, results, strict=True)
        for found in result.abundances
        if not found.is_limit
    ]
    published = abundances()
    published = published.mask(published < -1.5)  # Brewer's Al in HD 49933 is a failed fit
    offsets = pd.DataFrame(rows).pivot_table("x_fe", "star", "element") - published
    offsets = offsets.dropna(how="all").dropna(how="all", axis=1)
    for metal_poor, own in offsets.groupby(offsets.index.str.contains("M92|CS |CD-|G 64")):
        print("[X/Fe] minus published,", "metal-poor stars" if metal_poor else "Brewer et al.")
        about = own.agg(["count", "mean", "std"])
        print(pd.concat([own, about]).dropna(how="all", axis=1).round(2).to_string())
        print(f"median scatter of the elements: {about.loc['std'].median():.3f}")


def main(seen=False):
    table = references()
    table = table[table.unit.isin(BLIND) != seen]
    spectra = [read_spectrum(DATA / file) for file in table.file]
    for recipe in ("lumba", "default"):
        results = analyser(Settings(uves=UvesSettings(recipe=recipe)))(spectra)
        rows = misses(table, results)
        print(recipe)
        report_parameters(rows)
    print(rows.drop(columns=["unit", "kind"]).round(2).to_string(index=False))
    report_abundances(table, results)


if __name__ == "__main__":
    main(seen="seen" in sys.argv)
