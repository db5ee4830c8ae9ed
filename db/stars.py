"""Loading all that is known of stars, for the analyses whose unit they are."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from psycopg import sql

from fibrecat.core.spectrum import Spectrum
from fibrecat.db.connection import Connection
from fibrecat.db.spectra import load_spectra
from fibrecat.db.statements import statement


@dataclass(frozen=True)
class Gaia:
    ra: float
    dec: float
    gaia_release: str = "dr3"
    parallax: float | None = None
    parallax_err: float | None = None
    pmra: float | None = None
    pmra_err: float | None = None
    pmdec: float | None = None
    pmdec_err: float | None = None
    ruwe: float | None = None
    phot_g_mean_mag: float | None = None
    bp_rp: float | None = None


@dataclass(frozen=True)
class Visit:
    """A spectrum's current fit; without one, `flags` is None.

    It has its `spectrum` if it is one of several at low resolution.
    """

    spectrum_id: int
    instrument: str
    is_high: bool
    snr: float
    barycorr: float | None
    zero_point: float
    zero_point_err: float
    flags: int | None
    rv: float | None
    rv_err: float | None
    teff: float | None
    teff_err: float | None
    logg: float | None
    logg_err: float | None
    feh: float | None
    feh_err: float | None
    alpha_fe: float | None
    alpha_fe_err: float | None
    c_fe: float | None
    c_fe_err: float | None
    feh_is_limit: bool | None
    c_fe_is_limit: bool | None
    spectrum: Spectrum | None = None


@dataclass(frozen=True)
class Star:
    """Its velocity is the mean of those of its visits that can be trusted."""

    gaia: Gaia
    visits: list[Visit]
    snr: float
    n_rv: int
    rv: float | None
    rv_err: float | None
    rv_variable: bool | None


def load_stars(
    connection: Connection, source_ids: Sequence[int], *, with_coverage: bool = False
) -> list[Star | None]:
    """In the order asked for. None for an id that a file gave, and that has no Gaia row."""
    visits = _visits(connection, source_ids, with_coverage)
    query = sql.SQL(
        """SELECT source_id, snr, n_rv, rv, rv_err, rv_variable, {}
           FROM store.gaia_sources AS g JOIN store.gaia_releases USING (gaia_release),
                LATERAL ({}) AS v
           WHERE is_active AND source_id = ANY(%b::bigint[]) AND n_spectra > 0"""
    ).format(sql.SQL(", ").join(sql.Identifier(f.name) for f in fields(Gaia)), statement("visits"))
    rows = connection.execute(query, [list(source_ids)], binary=True)
    stars = {i: Star(Gaia(*row[5:]), visits[i], *row[:5]) for i, *row in rows}
    return [stars.get(i) for i in source_ids]


def _visits(
    connection: Connection, source_ids: Sequence[int], with_coverage: bool
) -> dict[int, list[Visit]]:
    visits, rows = defaultdict(list), connection.execute(statement("fits"), [list(source_ids)])
    for source_id, *row in rows:
        visits[source_id].append(Visit(*row))
    low = [[v.spectrum_id for v in own if not v.is_high] for own in visits.values()]
    ids = [spectrum_id for own in low if len(own) > 1 for spectrum_id in own]
    spectra = dict(
        zip(ids, load_spectra(connection, ids, with_coverage=with_coverage), strict=True)
    )
    for own in visits.values():
        own[:] = [
            replace(v, spectrum=spectra[v.spectrum_id]) if v.spectrum_id in spectra else v
            for v in own
        ]
    return visits
