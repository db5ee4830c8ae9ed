"""Every documented query, and the look-ups that must not slow as the catalogue grows."""

from contextlib import chdir

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord

import fibrecat
from benchmarks.harness import seconds
from fibrecat.db.queue import Claimant
from tests.harness import cookbook

LOOK_UPS = {
    "cone": "SELECT * FROM vac.cone(1, 20, 120)",
    "id": "SELECT * FROM vac.stars WHERE source_id = 77",
}
TARGETS = 10_000


def milliseconds(action):
    return f"{1000 * np.median([seconds(action) for _ in range(21)]):.1f} ms"


def time_look_ups(catalogue):
    with catalogue.connect() as connection:
        for name, query in LOOK_UPS.items():
            print(f"{name}:", milliseconds(lambda q=query: connection.execute(q).fetchall()))
        connection.execute("INSERT INTO store.queue SELECT 1, spectrum_id FROM store.spectra")
        connection.execute("ANALYZE store.queue")
        claimant = Claimant(connection, 1)
        print("claim from a full queue:", milliseconds(lambda: claimant.claim(512)))
        print("status with a full queue:", catalogue.run("status"))
        connection.execute("TRUNCATE store.queue")


def time_cookbook(catalogue):
    """SQL through `fibrecat query`. The Python recipes read `targets.csv`."""
    with catalogue.connect() as connection:
        url = connection.info.dsn
    for title, language, code in cookbook():
        if language == "sql":
            print(f"{title}: {catalogue.run('query', code)}", flush=True)
        else:
            with chdir(catalogue.folder):
                print(f"{title}: {seconds(lambda c=code: exec(c, {'URL': url})):.2f} s")


def time_python(survey, release):
    for name in ("low.fits", "uves/0.fits"):
        spectrum = fibrecat.read(survey.folder / name)[0]
        print(f"fit, {spectrum.resolution}:", milliseconds(lambda s=spectrum: fibrecat.fit(s)))
    with fibrecat.Catalogue(home=survey.folder) as catalogue:
        spent = seconds(lambda: catalogue.query("TABLE vac.stars"))
        stars = catalogue.query("SELECT source_id, ra, dec FROM vac.stars")
        print(f"query, {len(stars)} whole stars: {spent:.2f} s")
        rows = np.random.default_rng(0).choice(len(stars), TARGETS)
        targets = SkyCoord(stars["ra"][rows], stars["dec"][rows])
        calls = {
            f"crossmatch, {TARGETS} targets": lambda: catalogue.crossmatch(targets, 1),
            "the same in a release": lambda: catalogue.crossmatch(targets, 1, release=release),
            "cone": lambda: catalogue.cone(targets[0], 2 * u.arcmin),
            "spectra": lambda: catalogue.spectra(stars["source_id"][0]),
            "stored model": lambda: catalogue.fit(1).model,
        }
        for name, call in calls.items():
            print(f"{name}:", milliseconds(call))
