"""Every documented query, and the look-ups that must not slow as the catalogue grows."""

from contextlib import chdir

import numpy as np

from benchmarks.harness import seconds
from fibrecat.db.queue import Claimant
from tests.harness import cookbook

LOOK_UPS = {
    "cone": "SELECT * FROM vac.cone(1, 20, 120)",
    "id": "SELECT * FROM vac.stars WHERE source_id = 77",
}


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
