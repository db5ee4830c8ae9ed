"""The rows of a release, or of the live catalogue, as the report wants them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import pyarrow as pa
from psycopg import sql

from fibrecat.db.bulk import read_frame
from fibrecat.db.connection import Connection, scalar
from fibrecat.reports.offsets import kind_of_star
from fibrecat.reports.sample import Sample, one_row_a_star
from fibrecat.reports.spool import copy_out

MOST_STARS = 150_000  # of a larger survey, an even sample of about so many is read


def columns(words: str) -> list[str]:
    """Names of columns, where `rv±` stands for `rv` and `rv_err`."""
    return re.sub(r"(\w+)±", r"\1 \1_err", words).split()


_MEASURED = "rv± teff± logg± feh± feh_is_limit alpha_fe± c_fe± c_fe_is_limit flags"
_FIT = columns(f"spectrum_id shift rv_stat_err spectral_class {_MEASURED}")
_STAR = columns(
    f"""source_id gaia_release ref_epoch ra dec pmra± pmdec± parallax± ruwe phot_g_mean_mag bp_rp
        n_spectra snr rv_variable parameter_origin p_metal_poor is_candidate {_MEASURED}
        distance± a_g± l_z± energy± eccentricity± z_max±"""
)
_USE = columns("spectrum_id in_rv in_parameters")
_ABUNDANCE = columns("spectrum_id element x_fe± is_limit flags")
# Of the columns that an older release may lack, those that are not `real`.
_BOOLEANS = columns("feh_is_limit c_fe_is_limit is_candidate is_limit in_rv in_parameters")
_TYPES = dict.fromkeys(_BOOLEANS, "boolean")
_TYPES |= {"spectrum_id": "bigint", "flags": "integer", "spectral_class": "text", "element": "text"}
_NULLABLE = dict.fromkeys([pa.int16(), pa.int32(), pa.int64()], pd.Int64Dtype())
_NULLABLE[pa.bool_()] = pd.BooleanDtype()
# A number from 0 to 1 that a row always gets, and by which it is sampled.
_DRAW = "(hashint8({}) / 2 ^ 32 + 0.5)"


@dataclass(frozen=True)
class Catalogue:
    """What is in the schema that `connection` searches: a release's, or `vac`."""

    connection: Connection

    def _read(self, query: str, *parameters: object) -> pd.DataFrame:
        return read_frame(self.connection, query, *parameters)

    def _read_many(self, query: str) -> pd.DataFrame:
        """For a query without parameters. By way of Arrow, a wide table takes half the time."""
        with copy_out(self.connection, sql.Composed([sql.SQL(query)])) as (schema, batches):
            return pa.Table.from_batches(batches, schema).to_pandas(types_mapper=_NULLABLE.get)

    def _select(self, relation: str, names: Iterable[str]) -> str:
        """A query. A column that an older release lacks is NULL, and such a table is empty."""
        query = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(%s)"
        present = {name for (name,) in self.connection.execute(query, [relation])}
        items = ", ".join(
            f'"{name}"' if name in present else f"NULL::{_TYPES.get(name, 'real')} AS {name}"
            for name in names
        )
        return f"SELECT {items} {f'FROM {relation}' if present else 'WHERE false'}"

    def count(self, rows: str) -> int:
        """`rows` is a relation, with any WHERE clause."""
        return int(scalar(self.connection, f"SELECT count(*) FROM {rows}"))

    @cached_property
    def sample(self) -> Sample:
        """Every star or, of a large survey, an even share and all that matter to an observer."""
        total = self.count("stars") + self.count("spectra WHERE source_id IS NULL")
        share = min(1.0, MOST_STARS / max(total, 1))
        is_wanted = "true" if share == 1 else self._wanted(share)
        stars = self._read_many(
            f"""SELECT *, {_DRAW.format("source_id")} AS draw
                FROM ({self._select("stars", _STAR)}) AS stars WHERE {is_wanted}"""
        )
        of_uves = [name.replace("alpha_fe", "mg_fe") for name in _FIT]
        visits = self._read_many(
            f"""SELECT s.source_id, s.name, object, instrument, resolution = 'high' AS is_high,
                       resolving_power, shot_id, ra, "dec", mjd, snr, barycorr, spectrum_id,
                       {", ".join(f"f.{name}" for name in _FIT[1:])}, x, y, p_metal_poor,
                       is_candidate, neighbour_spectrum_id, neighbour_feh, in_rv, in_parameters,
                       {_DRAW.format("spectrum_id")} AS draw
                FROM (SELECT * FROM spectra WHERE source_id IS NULL UNION ALL
                      SELECT * FROM spectra WHERE source_id IS NOT NULL AND {is_wanted}) AS s
                LEFT JOIN ({self._select("radial_velocities", _FIT)} UNION ALL
                           {self._select("uves_parameters", of_uves)}) AS f USING (spectrum_id)
                LEFT JOIN ({self._select("star_spectra", _USE)}) AS uses USING (spectrum_id)
                LEFT JOIN candidates USING (spectrum_id)"""
        )
        return one_row_a_star(stars, visits, share)

    def _wanted(self, share: float) -> str:
        """Whether a source is drawn, a candidate, a candidate's neighbour, or followed up."""
        return f"""source_id IN (
            SELECT source_id FROM ({self._select("stars", ["source_id", "is_candidate"])}) AS stars
            WHERE is_candidate OR {_DRAW.format("source_id")} < {share}
            UNION SELECT unnest(ARRAY[c.source_id, n.source_id]) FROM candidates AS c
                  LEFT JOIN spectra AS n ON n.spectrum_id = neighbour_spectrum_id WHERE is_candidate
            UNION SELECT source_id FROM spectra WHERE resolution = 'high')"""

    @cached_property
    def labels(self) -> pd.DataFrame:
        """Other surveys' values for the stars of the sample, once for each `star`."""
        labels = self._read(
            """SELECT spectrum_id, label_id, l.survey, rv, rv_err, teff, teff_err, logg, logg_err,
                      feh, feh_err
               FROM spectrum_labels JOIN labels AS l USING (label_id) ORDER BY l.survey, label_id"""
        )
        return self.sample.by_star(labels).drop_duplicates(["star", "label_id"])

    @cached_property
    def abundances(self) -> pd.DataFrame:
        """Those of each high-resolution visit in the sample."""
        rows = self._read(f"{self._select('abundances', _ABUNDANCE)} ORDER BY 1, 2")
        return self.sample.by_star(rows)

    @cached_property
    def references(self) -> pd.DataFrame:
        """Velocities beside other surveys', with the cuts of Hawkins et al. (2021, section 2.3)."""
        return self._read(
            """SELECT l.survey, instrument, v.rv, s.snr, l.rv AS ref_rv
               FROM radial_velocities AS v JOIN spectra AS s USING (spectrum_id)
               JOIN spectrum_labels USING (spectrum_id) JOIN labels AS l USING (label_id)
               WHERE abs(l.rv) < 600 AND coalesce(l.rv_err, 0) < 10 AND coalesce(l.snr > 5, true)
                 AND abs(v.rv) < 600 AND v.rv_err < 50 AND s.snr > 5 AND v.flags = 0"""
        )

    @cached_property
    def zero_points(self) -> pd.DataFrame:
        return self._read(
            """SELECT analysis, instrument, zero_point, zero_point_err, error_floor,
                      n_reference, n_repeats
               FROM zero_points JOIN versions USING (version) ORDER BY 1, 2"""
        )

    @cached_property
    def versions(self) -> pd.DataFrame:
        return self._read(
            """SELECT analysis, version, physics, code_version, revision, model_checksum,
                      settings::text
               FROM versions WHERE is_current ORDER BY version"""
        )

    @cached_property
    def benchmarks(self) -> pd.DataFrame:
        """Unflagged high-resolution fits beside their labels."""
        pairs = self._read(
            """SELECT DISTINCT ON (spectrum_id, l.group) spectrum_id, l.group,
                      coalesce(l.object, u.source_id::text, u.object, label_id::text) AS star,
                      u.teff, u.teff_err, u.logg, u.logg_err, u.feh, u.feh_err, l.teff AS ref_teff,
                      l.teff_err AS ref_teff_err, l.logg AS ref_logg, l.logg_err AS ref_logg_err,
                      l.feh AS ref_feh, l.feh_err AS ref_feh_err
               FROM uves_parameters AS u JOIN spectrum_labels USING (spectrum_id)
               JOIN labels AS l USING (label_id)
               WHERE u.flags = 0 ORDER BY spectrum_id, l.group, l.teff_err, label_id"""
        )
        teff, logg = (pairs[f"ref_{name}"].fillna(pairs[name]) for name in ("teff", "logg"))
        kinds = pd.Series(map(kind_of_star, teff, logg, strict=True), pairs.index, dtype=object)
        return pairs.assign(group=pairs["group"].where(pairs["group"].notna(), kinds))
