"""Every command on a small survey, at the papers' size, and with ten times as many rows.

The last needs 60 GB of scratch space.
"""

import shutil

import numpy as np
import pandas as pd

from benchmarks.harness import DATA, scratch
from benchmarks.inputs import write_flames_spectra, write_spectrum_table
from benchmarks.queries import time_cookbook, time_look_ups
from benchmarks.speed import exports

LOW, HIGH, STARS = 120_571, 6_941, 98_736
SPANS = {
    "ra": (0, 30),
    "dec": (18, 22),
    "parallax": (0.1, 2),
    "parallax_error": (0.02, 0.2),
    "pmra": (-30, 30),
    "pmdec": (-30, 30),
    "phot_g_mean_mag": (15, 20),
    "bp_rp": (0.5, 2),
}
SPECTRUM, SOURCE = (f"{key} = {key} + k * 10000000" for key in ("spectrum_id", "source_id"))
# How the k-th copy of each row differs. Pixels of UVES spectra are not copied.
COPIES = {
    "gaia_sources": f"{SOURCE}, ra = ra + k * 30",
    "spectra": f"{SPECTRUM}, ra = ra + k * 30, observation = observation || int4send(k)",
    "sightings": f"{SPECTRUM}, name = name || '.' || k",
    "chosen": f"{SPECTRUM}, {SOURCE}, name = name || '.' || k",
    "radial_velocities": SPECTRUM,
    "uves_parameters": SPECTRUM,
    "abundances": SPECTRUM,
    "candidates": SPECTRUM,
    "stars": SOURCE,
}


def time_commands(catalogue, *commands, **settings):
    for command in commands:
        print(f"{command}: {catalogue.run(*command.split(), **settings)}", flush=True)


def write_inputs(folder, fraction, high=True):
    rng, stars, low = np.random.default_rng(0), int(STARS * fraction), int(LOW * fraction)
    gaia = pd.DataFrame({name: rng.uniform(*span, 10 * stars) for name, span in SPANS.items()})
    gaia.insert(0, "source_id", gaia.index + 1)
    gaia.to_csv(folder / "gaia.csv", index=False)
    gaia[: stars // 10].to_csv(folder / "targets.csv", index=False)
    truth = write_spectrum_table(folder / "low.fits", low, 0, gaia.iloc[np.arange(low) % stars])
    truth[::10].to_csv(folder / "labels.csv", index=False)
    write_flames_spectra(folder / "uves", int(HIGH * fraction * high))


def time_ingest_and_work(catalogue):
    time_commands(
        catalogue,
        "--help",
        "db upgrade",
        "ingest gaia gaia.csv",
        "ingest spectra low.fits",
        "ingest uves uves",
        "ingest uves uves",
        "ingest labels labels.csv --survey MILES",
        "work rv",
        "work candidates",
        "work uves",
        "work stars",
        "fit uves/0.fits",
        f"fit {DATA}/lowres/native/spec-55859-F5902_sp03-232.fits.gz",
        "models show",
    )
    time_commands(catalogue, "work rv --trial", rv__method="ccf")


def time_publishing(catalogue, release, earlier):
    time_commands(
        catalogue,
        "status",
        "work",
        "retry",
        "versions list",
        "versions adopt 1",
        "release list",
        f"release create {release}",
        f"release diff {earlier} {release}",
        f"release export {release} --out files",
        "release verify files",
        f"report {release} --out site",
    )
    for folder in ("files", "site"):
        shutil.rmtree(catalogue.folder / folder)
    print("query, every star:", catalogue.run("query", "TABLE vac.stars", "--out", "stars.fits"))
    time_cookbook(catalogue)
    time_look_ups(catalogue)
    size = catalogue.table("SELECT pg_database_size('postgres')").iloc[0, 0]
    print(f"database: {size / 1e6:.0f} MB")


def time_copying_pixels(catalogue, release):
    time_commands(catalogue, f"release export {release} --out all --format parquet --spectra")
    shutil.rmtree(catalogue.folder / "all")
    time_commands(catalogue, "db backup backup")
    print(f"backup: {(catalogue.folder / 'backup').stat().st_size / 1e6:.0f} MB")
    with scratch() as other:
        print("db restore:", other.run("db", "restore", catalogue.folder / "backup"))
    (catalogue.folder / "backup").unlink()


def multiply(catalogue):
    with catalogue.connect() as connection:
        connection.execute("SET session_replication_role = replica")  # the copies need no checks
        connection.execute(
            """INSERT INTO store.spectrum_data (spectrum_id, grid_id, flux, flux_err)
               SELECT spectrum_id + k * 10000000, grid_id, flux, flux_err
               FROM generate_series(1, 9) AS k, store.spectrum_data JOIN store.spectra
               USING (spectrum_id) WHERE resolution = 'low' ORDER BY 1"""
        )
        for table, changes in COPIES.items():
            connection.execute(
                f"""CREATE TEMP TABLE more AS
                    SELECT * FROM store.{table}, generate_series(1, 9) AS k;
                    UPDATE more SET {changes}; ALTER TABLE more DROP k;
                    INSERT INTO store.{table} SELECT * FROM more; DROP TABLE more"""
            )
        connection.execute("VACUUM ANALYZE")


def time_survey(catalogue, fraction):
    print(f"\n{fraction:g} of the papers' size")
    write_inputs(catalogue.folder, fraction)
    time_ingest_and_work(catalogue)
    catalogue.run("release", "create", "first")
    time_publishing(catalogue, "second", "first")
    time_copying_pixels(catalogue, "second")


def time_ten_times(catalogue):
    print("\nTen times the rows")
    multiply(catalogue)
    time_commands(catalogue, "work candidates --remap")
    time_publishing(catalogue, "third", "second")
    exports(catalogue, "third")


def main():
    with scratch() as catalogue:
        time_survey(catalogue, 0.01)
    with scratch() as catalogue:
        time_survey(catalogue, 1)
        time_ten_times(catalogue)


if __name__ == "__main__":
    main()
