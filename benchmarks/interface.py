"""The Python interface, corrections and backups, beside the first release where it can compete."""

import sys

import astropy.units as u
import numpy as np
import pandas as pd
from astropy.coordinates import SkyCoord

import fibrecat
from benchmarks.harness import scratch, seconds
from benchmarks.inputs import write_flames_spectra
from benchmarks.queries import milliseconds
from benchmarks.scale import time_commands, write_inputs
from fibrecat.db.embedded import EmbeddedServer
from tests.harness import Catalogue
from tests.released import Released
from tests.surveys import compress, write_image

TARGETS, COPIES = 10_000, 336
INGESTS = "ingest gaia gaia.csv", "ingest spectra low.fits", "ingest uves uves"


def time_fits(folder):
    for path in (folder / "low.fits", folder / "uves/0.fits"):
        spectrum = fibrecat.read(path)[0]
        fibrecat.fit(spectrum)
        print(f"fit, {spectrum.resolution}:", milliseconds(lambda s=spectrum: fibrecat.fit(s)))


def time_queries(folder):
    with fibrecat.Catalogue(home=folder) as catalogue:
        stars = catalogue.query("SELECT source_id, ra, dec FROM vac.stars")
        rows = np.random.default_rng(0).choice(len(stars), TARGETS, replace=False)
        targets = SkyCoord(stars["ra"][rows], stars["dec"][rows])
        for release in ("vac", "dr1"):
            match = milliseconds(lambda r=release: catalogue.crossmatch(targets, 1, release=r))
            print(f"{TARGETS} targets against the {len(stars)} stars of {release}:", match)
        print("cone:", milliseconds(lambda: catalogue.cone(targets[0], 2 * u.arcmin)))
        print("spectra:", milliseconds(lambda: catalogue.spectra(stars["source_id"][0])))
        print("stored model:", milliseconds(lambda: catalogue.fit(1).model))


def time_corrections(survey):
    compress(survey.folder / "uves/1.fits")
    print("ingest, one file compressed:", survey.run("ingest", "uves", "uves"))
    print("withdraw:", survey.run("withdraw", "uves/0.fits", "--reason", "a trial"))
    print("reinstate:", survey.run("reinstate", "uves/0.fits"))
    print("status:", survey.run("status"))


def time_noisy_copies():
    with scratch() as survey:
        write_flames_spectra(survey.folder / "uves", 1)
        (spectrum,), rng = fibrecat.read(survey.folder / "uves/0.fits"), np.random.default_rng(0)
        exposure = {"OBJECT": "one", "MJD-OBS": 57000.25, "SPECSYS": "HELIOCEN"}
        for i in range(COPIES):
            flux = spectrum.flux * rng.normal(1, 0.02, len(spectrum.flux))
            copy = fibrecat.Spectrum(**vars(spectrum) | {"flux": flux})
            write_image(survey.folder / f"copies/{i}.fits", copy, **exposure)
        print(f"{COPIES} noisy copies:", survey.run("ingest", "uves", "copies", "--medium=air"))


def beside_the_first_release(survey):
    """Whole commands. Each version reads the same files, and restores its own backup."""
    (source := survey.folder / "released").mkdir()
    released, times = Released.unpacked_in(source), {}
    with scratch() as old, scratch() as old_copy, scratch() as new_copy:

        def first(home, command):
            url = EmbeddedServer(home.folder).start()
            return seconds(lambda: released.run(Catalogue(survey.folder, url, ""), command))

        first(old, "db upgrade"), survey.run("db", "upgrade")
        for command in INGESTS:
            times[command] = first(old, command), survey.run(*command.split()).seconds
        times["db backup"] = first(old, "db backup old"), survey.run("db", "backup", "new").seconds
        EmbeddedServer(new_copy.folder).start()
        restore = new_copy.run("db", "restore", survey.folder / "new").seconds
        times["db restore"] = first(old_copy, "db restore old"), restore
        print("db upgrade of the first release's catalogue:", old.run("db", "upgrade"))
    table = pd.DataFrame(times, ["first release", "now"]).T
    print(table.assign(ratio=table["first release"] / table["now"]).round(2))
    sizes = {name: (survey.folder / name).stat().st_size for name in ("old", "new")}
    sizes["database"] = survey.table("SELECT pg_database_size('postgres')").iloc[0, 0]
    print("MB:", {name: round(size / 1e6) for name, size in sizes.items()})


def main(fraction=0.12):
    with scratch() as survey:
        write_inputs(survey.folder, float(fraction))
        beside_the_first_release(survey)
        time_commands(survey, "work rv", "work candidates", "work uves", "work stars")
        time_commands(survey, "release create dr1")
        time_commands(survey, "release export dr1 --out files", "report dr1 --out site")
        time_fits(survey.folder)
        time_queries(survey.folder)
        time_corrections(survey)
    time_noisy_copies()


if __name__ == "__main__":
    main(*sys.argv[1:])
