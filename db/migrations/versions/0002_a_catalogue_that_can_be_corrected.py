"""A catalogue that can be corrected: observations, statements, withdrawals, runs and abundances.

Everything is left unsettled, so that the next command takes out doubles and stale rows.
"""

from pathlib import Path
from typing import Any

from alembic import op

from fibrecat.core.identity import description_key, observation_key
from fibrecat.core.names import star_key
from fibrecat.core.spectrum import Frame, Resolution, Spectrum
from fibrecat.db.bulk import array_cursor, copy_in

revision = "0002"
down_revision = "0001"

AT_A_TIME = {"low": 2000, "high": 20}
DESCRIBED = "object instrument resolving_power barycorr contamination ra dec mjd shot_id flags"


def upgrade() -> None:
    connection: Any = op.get_bind().connection.driver_connection
    connection.execute(_script("tables"))
    _identify_spectra(connection)
    _identify_stars(connection)
    connection.execute(_script("rows"))


def _script(name: str) -> bytes:
    return Path(__file__).with_name(f"0002_{name}.sql").read_bytes()


def _identify_spectra(connection: Any) -> None:
    connection.execute(
        """CREATE TEMP TABLE keys (spectrum_id bigint, observation bytea, description bytea)
           ON COMMIT DROP"""
    )
    names = DESCRIBED.split()
    described = f"""SELECT spectrum_id, snr, is_export, frame, wavelength, flux, flux_err,
                           {", ".join(f"s.{name}" for name in names)}
                    FROM store.spectra AS s JOIN store.inputs USING (input_id)
                    JOIN store.spectrum_data USING (spectrum_id) JOIN store.grids USING (grid_id)
                    WHERE spectrum_id = ANY(%s::bigint[])"""
    for resolution, size in AT_A_TIME.items():
        query = "SELECT spectrum_id FROM store.spectra WHERE resolution = %s ORDER BY 1"
        ids = [row[0] for row in connection.execute(query, [resolution])]
        for start in range(0, len(ids), size):
            rows = array_cursor(connection).execute(described, [ids[start : start + size]])
            keys: dict[str, list[Any]] = {"spectrum_id": [], "observation": [], "description": []}
            for spectrum_id, snr, is_export, frame, *rest in rows.fetchall():
                pixels, about = rest[:3], dict(zip(names, rest[3:], strict=True))
                about |= {"frame": Frame(frame), "resolution": Resolution(resolution)}
                spectrum = Spectrum("", *pixels, **about)
                keys["spectrum_id"].append(spectrum_id)
                keys["observation"].append(observation_key(spectrum))
                keys["description"].append(description_key(spectrum, snr, is_export))
            copy_in(connection, "pg_temp.keys", keys)


def _identify_stars(connection: Any) -> None:
    connection.execute("CREATE TEMP TABLE star_keys (object text, object_key text) ON COMMIT DROP")
    query = "SELECT object FROM store.spectra UNION SELECT object FROM store.labels"
    names = [row[0] for row in connection.execute(query)]
    copy_in(
        connection, "pg_temp.star_keys", {"object": names, "object_key": [*map(star_key, names)]}
    )
