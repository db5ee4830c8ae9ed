"""High-resolution parameters against benchmark stars, each left out of the model's error map."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from benchmarks.harness import DATA
from fibrecat.analysis.synthesis.misfits import with_misfits
from fibrecat.analysis.uves.fit import fit_spectrum
from fibrecat.analysis.uves.model import load_model
from fibrecat.analysis.uves.parameters import summarise
from fibrecat.core.flags import flag_names
from fibrecat.core.settings import UvesSettings
from fibrecat.ingest.readers.spectra import read_spectrum

LABELS = ["teff", "logg", "feh"]
CALIBRATORS = ["Sun", "gamCep"]
WARM = ["solar-type", "F dwarf", "subgiant"]
GIANTS = [
    ("giants/Pollux_TLS_orders.txt.gz", "Pollux", "A", "giant", 4810, 2.55, 0.02),
    ("giants/gamCep_FIES_orders.txt.gz", "gamCep", "A", "giant", 4764, 3.10, 0.13),
]


def references():
    """Benchmark version 3 where it has the star."""
    table = pd.read_csv(DATA / "uves/manifest.csv").query("tier != 'format'")
    for name, newer in zip(LABELS, ("v3_teff", "v3_logg", "v3_fe_h"), strict=True):
        table[name] = table[newer].fillna(table[f"ref_{name}"])
    columns = ["file", "star", "tier", "group", *LABELS]
    return pd.concat([table[columns], pd.DataFrame(GIANTS, columns=columns)], ignore_index=True)


def like_flames(spectrum, snr, rng):
    """Blurred to about R = 47,000, with noise at this S/N per 0.023 Å pixel."""
    wavelength = np.arange(spectrum.wavelength[0], spectrum.wavelength[-1], 0.0232)
    flux = gaussian_filter1d(np.interp(wavelength, spectrum.wavelength, spectrum.flux), 1.6)
    error = np.sqrt(np.abs(flux) * np.nanmedian(flux)) / snr
    noisy = flux + error * rng.standard_normal(len(flux))
    return replace(
        spectrum, wavelength=wavelength, flux=noisy, flux_err=error, resolving_power=None
    )


def measure(spectrum, model, truth, recipe="default"):
    settings = UvesSettings(recipe=recipe)
    row = summarise(fit_spectrum(spectrum, model, settings), spectrum, model, settings)
    misses = {name: getattr(row, name) - getattr(truth, name) for name in LABELS}
    errors = {f"{name}_err": getattr(row, f"{name}_err") for name in LABELS}
    about = {"file": spectrum.name, "star": truth.star, "tier": truth.tier, "group": truth.group}
    return about | {
        "poor": truth.feh < -0.8,
        **misses,
        **errors,
        "flags": " ".join(flag_names(row.flags)),
    }


def summary(rows):
    stars = rows.groupby("star")[LABELS].mean()
    mean, rms = stars.mean(), np.sqrt((stars**2).mean())
    return (
        f"{len(stars)} stars, offset {mean.teff:+.0f} / {mean.logg:+.3f} / {mean.feh:+.3f}, "
        f"rms {rms.teff:.0f} / {rms.logg:.3f} / {rms.feh:.3f}"
    )


def main():
    table, shipped, rng = references(), load_model(), np.random.default_rng(0)
    spectra = [read_spectrum(DATA / "uves" / file) for file in table.file]
    bare = replace(shipped, misfit_labels=np.zeros((0, 3)), misfits=shipped.misfits[:0])
    rows, paper, noisy = [], [], {60: [], 17: []}
    for star, own in table[~table.star.isin(CALIBRATORS)].groupby("star"):
        model = with_misfits(
            bare, [s for s, name in zip(spectra, table.star, strict=True) if name != star]
        )
        for truth in own.itertuples():
            rows.append(measure(spectra[truth.Index], model, truth))
            paper.append(measure(spectra[truth.Index], model, truth, "lumba"))
        if (truth := next(own.itertuples())).tier == "A" and truth.group != "K dwarf":
            for snr, found in noisy.items():
                found += [
                    measure(like_flames(spectra[truth.Index], snr, rng), model, truth)
                    for _ in range(6)
                ]

    rows = pd.DataFrame(rows)
    print(rows.drop(columns=["star", "poor"]).round(2).to_string(index=False))
    for recipe, found in (("default", rows), ("lumba", pd.DataFrame(paper))):
        warm = found[found.group.isin(WARM) & ~found.poor]
        print(
            f"{recipe}, warm benchmark stars, full range:",
            summary(warm.query("tier == 'A' and star != 'WASP-120'")),
        )
        print(f"{recipe}, warm stars, any range:", summary(warm))
        print(f"{recipe}, giants:", summary(found.query("group == 'giant' and not poor")))
        print(f"{recipe}, HD 122563:", summary(found.query("star == 'HD122563' and tier == 'A'")))
    means = {snr: pd.DataFrame(found)[LABELS].mean() for snr, found in noisy.items()}
    print("shift from S/N 60 to 17:", (means[17] - means[60]).round(3).to_dict())
    print(
        "unflagged at S/N 60 and 17:",
        [(pd.DataFrame(f)["flags"] == "").mean().round(2) for f in noisy.values()],
    )
    good = rows[rows["flags"] == ""]
    wrong = (good[LABELS].abs() > [250, 0.4, 0.25]).any(axis=1).sum()
    share = (rows["flags"][rows.tier == "A"] == "").mean()
    print(f"unflagged: {share:.0%} of full-range spectra; far off: {wrong}")
    pulls = (
        pd.DataFrame({name: good[name] / good[f"{name}_err"] for name in LABELS})
        .groupby(good.star)
        .mean()
    )
    print("rms of residual over error:", np.sqrt((pulls**2).mean()).round(2).to_dict())


if __name__ == "__main__":
    main()
