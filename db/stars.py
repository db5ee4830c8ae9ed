"""Loading all that is known of stars, for the analyses whose unit they are."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields

from psycopg import sql

from fibrecat.core.flags import ONLY_PARAMETERS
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
    parallax_pmra_corr: float | None = None
    parallax_pmdec_corr: float | None = None
    pmra_pmdec_corr: float | None = None
    nu_eff_used_in_astrometry: float | None = None
    pseudocolour: float | None = None


@dataclass(frozen=True)
class Element:
    """[X/Fe], or its upper limit."""

    element: str
    x_fe: float
    x_fe_err: float | None
    is_limit: bool
    n_spectra: int = 1


@dataclass(frozen=True)
class Visit:
    """A spectrum's current fit; without one, `flags` is None.

    It has its `spectrum` if it is one of several at low resolution. `elements` are unflagged.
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
    elements: tuple[Element, ...] = ()

    @property
    def has_velocity(self) -> bool:
        return self.rv is not None and not (self.flags or 0) & ~ONLY_PARAMETERS

    @property
    def has_parameters(self) -> bool:
        return self.flags == 0 and self.teff is not None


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
    connection: Connection,
    source_ids: Sequence[int],
    *,
    with_coverage: bool = False,
    schema: str = "vac",
) -> list[Star | None]:
    """With their spectra in `schema`. None for an id that a file gave, and that has no Gaia row."""
    visits = _visits(connection, source_ids, with_coverage, schema)
    query = sql.SQL(
        """SELECT source_id, snr, n_rv, rv, rv_err, rv_variable, {}
           FROM store.gaia_sources AS g JOIN store.gaia_releases USING (gaia_release),
                LATERAL ({}) AS v
           WHERE is_active AND source_id = ANY(%b::bigint[]) AND n_spectra > 0"""
    ).format(
        sql.SQL(", ").join(sql.Identifier(f.name) for f in fields(Gaia)),
        statement("visits", schema),
    )
    rows = connection.execute(query, [list(source_ids)], binary=True)
    stars = {i: Star(Gaia(*row[5:]), visits[i], *row[:5]) for i, *row in rows}
    return [stars.get(i) for i in source_ids]


def _visits(
    connection: Connection, source_ids: Sequence[int], with_coverage: bool, schema: str
) -> dict[int, list[Visit]]:
    rows = connection.execute(statement("fits", schema), [list(source_ids)], binary=True).fetchall()
    low: dict[int, list[int]] = defaultdict(list)
    high: list[int] = []
    for source_id, spectrum_id, _, is_high, *_ in rows:
        (high if is_high else low[source_id]).append(spectrum_id)
    repeated = [spectrum_id for own in low.values() if len(own) > 1 for spectrum_id in own]
    loaded = load_spectra(connection, repeated, with_coverage=with_coverage)
    spectra, elements = dict(zip(repeated, loaded, strict=True)), _elements(connection, high)
    visits = defaultdict(list)
    for source_id, spectrum_id, *fit in rows:
        fit += spectra.get(spectrum_id), elements.get(spectrum_id, ())
        visits[source_id].append(Visit(spectrum_id, *fit))
    return visits


def _elements(connection: Connection, spectrum_ids: list[int]) -> dict[int, tuple[Element, ...]]:
    rows = connection.execute(
        """SELECT spectrum_id, element, x_fe, x_fe_err, is_limit FROM vac.abundances
           WHERE spectrum_id = ANY(%b::bigint[]) AND flags = 0 AND x_fe IS NOT NULL""",
        [spectrum_ids],
        prepare=False,
    )
    found: dict[int, tuple[Element, ...]] = {}
    for spectrum_id, *row in rows:
        found[spectrum_id] = (*found.get(spectrum_id, ()), Element(*row))
    return found
