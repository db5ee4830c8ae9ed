"""A release's rows, as the report's figures want them."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from psycopg import sql

from fibrecat.db.bulk import read_frame
from fibrecat.db.connection import Connection, scalar
from fibrecat.reports.offsets import kind_of_star

MOST_ROWS = 400_000  # a figure shows no more than this, evenly sampled
COUNTED = {
    "stars": "stars",
    "spectra": "spectra",
    "unflagged velocities": "radial_velocities WHERE flags = 0",
    "metal-poor candidates": "candidates WHERE is_candidate",
    "unflagged UVES fits": "uves_parameters WHERE flags = 0",
}


@dataclass(frozen=True)
class Catalogue:
    """It makes the release's schema the connection's default."""

    connection: Connection
    schema: str

    def __post_init__(self) -> None:
        self.connection.execute(sql.SQL("SET search_path = {}").format(sql.Identifier(self.schema)))

    def _read(self, query: str, *parameters: object) -> pd.DataFrame:
        return read_frame(self.connection, query, *parameters)

    @cached_property
    def counts(self) -> dict[str, int]:
        return {
            name: scalar(self.connection, f"SELECT count(*) FROM {source}")
            for name, source in COUNTED.items()
        }

    @cached_property
    def stars(self) -> pd.DataFrame:
        return self._read(
            """SELECT source_id, parallax, parallax_err, phot_g_mean_mag, bp_rp, snr
               FROM stars WHERE mod(hashint8(source_id), %s) = 0 ORDER BY source_id""",
            1 + self.counts["spectra"] // MOST_ROWS,
        )

    @cached_property
    def spectra(self) -> pd.DataFrame:
        """Low-resolution ones come with their fits. They are sampled by star, as `stars` are."""
        return self._read(
            """SELECT spectrum_id, s.source_id, s.ra, s.dec, s.snr, instrument, phot_g_mean_mag,
                      v.rv, v.rv_stat_err, v.shift, v.teff, v.logg, v.feh, v.flags::float8
               FROM spectra AS s LEFT JOIN stars USING (source_id)
               LEFT JOIN radial_velocities AS v USING (spectrum_id)
               WHERE mod(hashint8(coalesce(s.source_id, spectrum_id)), %s) = 0
               ORDER BY spectrum_id""",
            1 + self.counts["spectra"] // MOST_ROWS,
        )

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

    def mapped(self, most: int) -> pd.DataFrame:
        """Every candidate and labelled spectrum comes before any other is left out."""
        stars = self._read(
            """SELECT spectrum_id, c.name, c.source_id, x, y, c.p_metal_poor, c.is_candidate,
                      c.flags, neighbour_spectrum_id, neighbour_feh,
                      coalesce(g.ra, s.ra) AS ra, coalesce(g.dec, s.dec) AS "dec", ref_epoch, pmra,
                      pmdec, phot_g_mean_mag, ref_teff, ref_logg, ref_feh
               FROM candidates AS c JOIN spectra AS s USING (spectrum_id)
               LEFT JOIN stars AS g ON g.source_id = c.source_id
               LEFT JOIN (SELECT spectrum_id, avg(teff) AS ref_teff, avg(logg) AS ref_logg,
                                 avg(feh) AS ref_feh
                          FROM spectrum_labels JOIN labels USING (label_id)
                          GROUP BY spectrum_id) AS l USING (spectrum_id)
               ORDER BY c.is_candidate DESC, ref_feh IS NULL, hashint8(spectrum_id) LIMIT %s""",
            max(most, 2 * self.counts["metal-poor candidates"]),
        )
        # An older release has fewer labels, so the fits come with whatever columns they have.
        fits = self._read(
            "SELECT * FROM radial_velocities WHERE spectrum_id = ANY(%s)",
            stars["spectrum_id"].tolist(),
        )
        fits = fits[["spectrum_id", *fits.columns.difference(stars.columns, sort=False)]]
        return stars.merge(fits, on="spectrum_id").sort_values("spectrum_id", ignore_index=True)

    @cached_property
    def uves(self) -> pd.DataFrame:
        return self._read("SELECT teff, logg, feh FROM uves_parameters WHERE flags = 0")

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
        kinds = pd.Series(map(kind_of_star, teff, logg), pairs.index, dtype=object)
        return pairs.assign(group=pairs["group"].where(pairs["group"].notna(), kinds))
