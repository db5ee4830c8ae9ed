"""Every command, recipe and Python call, on a survey of any size.

The arguments are the size, as a fraction of the papers', and then "ten" to go on with ten times as
many rows. At the papers' size, that needs 60 GB of scratch space.
"""

import shutil
import sys

import numpy as np

import fibrecat
from benchmarks.harness import DATA, scratch
from benchmarks.inputs import write_inputs
from benchmarks.queries import time_cookbook, time_look_ups, time_python
from benchmarks.speed import exports
from tests.surveys import compress, write_image

NOISY_COPIES = 336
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
    "shown_stars": f"{SOURCE}, ra = ra + k * 30",
}


def time_commands(catalogue, *commands, **settings):
    for command in commands:
        print(f"{command}: {catalogue.run(*command.split(), **settings)}", flush=True)


def time_ingest_and_work(catalogue):
    time_commands(
        catalogue,
        "--help",
        "db upgrade",
        "ingest gaia gaia.csv",
        "ingest spectra low.fits",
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


def time_nothing_new(catalogue):
    """What cron runs on most nights."""
    print("With nothing new:")
    ingests = "ingest gaia gaia.csv", "ingest spectra low.fits", "ingest uves uves"
    time_commands(catalogue, *ingests, "work", "status")


def time_corrections(catalogue):
    compress(catalogue.folder / "uves/1.fits")
    print("ingest, one file compressed:", catalogue.run("ingest", "uves", "uves"))
    for name in ("uves/0.fits", "low.fits"):
        time_commands(catalogue, f"withdraw {name} --reason trial", f"reinstate {name}")
    time_commands(catalogue, "withdraw --spectrum 7 --reason trial", "work")


def time_noisy_copies(catalogue):
    (spectrum,), rng = fibrecat.read(catalogue.folder / "uves/0.fits"), np.random.default_rng(0)
    exposure = {"OBJECT": "one", "MJD-OBS": 57000.25, "SPECSYS": "HELIOCEN"}
    for i in range(NOISY_COPIES):
        flux = spectrum.flux * rng.normal(1, 0.02, len(spectrum.flux))
        copy = fibrecat.Spectrum(**vars(spectrum) | {"flux": flux})
        write_image(catalogue.folder / f"copies/{i}.fits", copy, **exposure)
    time_commands(catalogue, "ingest uves copies --medium=air")


def time_publishing(catalogue, release, earlier):
    time_commands(
        catalogue,
        "retry",
        "versions list",
        "versions adopt 1",
        "work",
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


def time_ten_times(catalogue):
    print("Ten times the rows:")
    multiply(catalogue)
    time_commands(catalogue, "work candidates --remap")
    time_nothing_new(catalogue)
    time_publishing(catalogue, "third", "second")
    exports(catalogue, "third")


def main(fraction=0.12, more=None):
    with scratch() as catalogue:
        write_inputs(catalogue.folder, float(fraction))
        time_ingest_and_work(catalogue)
        time_nothing_new(catalogue)
        catalogue.run("release", "create", "first")
        time_python(catalogue, "first")
        time_corrections(catalogue)
        time_publishing(catalogue, "second", "first")
        time_copying_pixels(catalogue, "second")
        if more == "ten":
            time_ten_times(catalogue)
        time_noisy_copies(catalogue)


if __name__ == "__main__":
    main(*sys.argv[1:])
