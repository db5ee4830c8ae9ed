"""The papers' size from ingest to report, and then ten times as many catalogue rows."""

import numpy as np
import pandas as pd

from benchmarks.harness import scratch, seconds
from benchmarks.inputs import write_flames_spectra, write_spectrum_table
from benchmarks.speed import exports
from db.queue import Claimant

LOW, HIGH, STARS = 120_571, 6_941, 98_736
# Nine more copies of each row, moved in RA. Pixels are not copied: these steps never read them.
COPIES = {
    "gaia_sources": "source_id = source_id + k * 10000000, ra = ra + k * 30",
    "spectra": "spectrum_id = spectrum_id + k * 10000000, name = name || k, ra = ra + k * 30",
    "spectrum_links": "spectrum_id = spectrum_id + k * 10000000, "
    "source_id = source_id + k * 10000000",
    **dict.fromkeys(
        ("radial_velocities", "uves_parameters", "candidates"),
        "spectrum_id = spectrum_id + k * 10000000",
    ),
}


def step(catalogue, command):
    print(f"{command}: {catalogue.run(*command.split())}", flush=True)


def look_ups(catalogue):
    with catalogue.connect() as connection:
        connection.execute("ANALYZE")
        claimant = Claimant(connection, 1)
        actions = {
            "cone": lambda: connection.execute("SELECT * FROM vac.cone(15, 50, 120)").fetchall(),
            "id": lambda: connection.execute(
                "SELECT * FROM vac.stars WHERE source_id = 77"
            ).fetchall(),
        }
        for name, action in actions.items():
            print(f"{name}: {1000 * np.median([seconds(action) for _ in range(21)]):.1f} ms")
        connection.execute(
            "INSERT INTO store.queue SELECT 1, spectrum_id FROM store.spectra; ANALYZE store.queue"
        )
        claims = [seconds(lambda: claimant.claim(512)) for _ in range(21)]
        print(f"claim from a full queue: {1000 * np.median(claims):.1f} ms")
        connection.execute("TRUNCATE store.queue")
    step(catalogue, "status")


def multiply(catalogue):
    with catalogue.connect() as connection:
        connection.execute("SET session_replication_role = replica")  # the copies need no checks
        for table, changes in COPIES.items():
            connection.execute(
                f"""CREATE TEMP TABLE more AS
                    SELECT * FROM store.{table}, generate_series(1, 9) AS k;
                    UPDATE more SET {changes}; ALTER TABLE more DROP k;
                    INSERT INTO store.{table} SELECT * FROM more; DROP TABLE more"""
            )


def main():
    rng = np.random.default_rng(0)
    gaia = pd.DataFrame({"source_id": np.arange(1, STARS + 1), "ra": rng.uniform(0, 30, STARS)})
    for name, span in {
        "dec": (48, 52),
        "parallax": (0.1, 2),
        "phot_g_mean_mag": (15, 20),
        "bp_rp": (0.5, 2),
    }.items():
        gaia[name] = rng.uniform(*span, STARS)
    with scratch() as catalogue:
        gaia.to_csv(catalogue.folder / "gaia.csv", index=False)
        stars = gaia.iloc[np.arange(LOW) % STARS]
        truth = write_spectrum_table(catalogue.folder / "low.fits", LOW, 0, stars)
        truth[::10].to_csv(catalogue.folder / "labels.csv", index=False)
        write_flames_spectra(catalogue.folder / "uves", HIGH)
        for command in (
            "ingest gaia gaia.csv",
            "ingest spectra low.fits",
            "ingest uves uves",
            "ingest uves uves",
            "ingest labels labels.csv --survey MILES",
            "work rv",
            "work candidates",
            "work uves",
            "release create small",
            "release export small --out small",
            "report small --out site",
        ):
            step(catalogue, command)
        look_ups(catalogue)
        print("\nTen times the rows:")
        multiply(catalogue)
        look_ups(catalogue)
        step(catalogue, "release create large")
        exports(catalogue, "large")


if __name__ == "__main__":
    main()
