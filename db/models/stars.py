"""What is known of each star. Unlike a fit's, these rows are replaced when their grounds change."""

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from fibrecat.db.models.base import ZONE, Base, Big, VersionId, key
from fibrecat.db.models.gaia import GaiaValues


class StarValues:
    flags: Mapped[int]
    n_spectra: Mapped[int]
    snr: Mapped[float]
    n_rv: Mapped[int]
    parameter_origin: Mapped[str | None]
    rv_variable: Mapped[bool | None]
    feh_is_limit: Mapped[bool | None]
    c_fe_is_limit: Mapped[bool | None]
    is_candidate: Mapped[bool | None]
    rv: Mapped[float | None]
    rv_err: Mapped[float | None]
    teff: Mapped[float | None]
    teff_err: Mapped[float | None]
    logg: Mapped[float | None]
    logg_err: Mapped[float | None]
    feh: Mapped[float | None]
    feh_err: Mapped[float | None]
    alpha_fe: Mapped[float | None]
    alpha_fe_err: Mapped[float | None]
    c_fe: Mapped[float | None]
    c_fe_err: Mapped[float | None]
    distance: Mapped[float | None]
    distance_err: Mapped[float | None]
    a_g: Mapped[float | None]
    a_g_err: Mapped[float | None]
    mass: Mapped[float | None]
    mass_err: Mapped[float | None]
    v_r: Mapped[float | None]
    v_r_err: Mapped[float | None]
    v_phi: Mapped[float | None]
    v_phi_err: Mapped[float | None]
    v_z: Mapped[float | None]
    v_z_err: Mapped[float | None]
    l_z: Mapped[float | None]
    l_z_err: Mapped[float | None]
    energy: Mapped[float | None]
    energy_err: Mapped[float | None]
    eccentricity: Mapped[float | None]
    eccentricity_err: Mapped[float | None]
    z_max: Mapped[float | None]
    z_max_err: Mapped[float | None]
    p_metal_poor: Mapped[float | None]
    parallax_zero_point: Mapped[float | None]


class Star(StarValues, Base):
    __tablename__ = "stars"
    version: Mapped[VersionId] = key()
    source_id: Mapped[Big] = key()


class StarSpectrum(Base):
    __tablename__ = "star_spectra"
    version: Mapped[int] = key()
    source_id: Mapped[Big] = key()
    spectrum_id: Mapped[Big] = key()
    in_rv: Mapped[bool]
    in_parameters: Mapped[bool]


class StarAbundance(Base):
    __tablename__ = "star_abundances"
    version: Mapped[int] = key()
    source_id: Mapped[Big] = key()
    element: Mapped[str] = key()
    x_fe: Mapped[float]
    x_fe_err: Mapped[float | None]
    is_limit: Mapped[bool]
    n_spectra: Mapped[int]


class ShownStar(GaiaValues, StarValues, Base):
    """The rows of `vac.stars`, which `db.shown` keeps equal to those of `stars.sql`."""

    __tablename__ = "shown_stars"
    __table_args__ = (Index("shown_stars_sky_idx", ZONE, "ra"),)
    source_id: Mapped[Big] = mapped_column(primary_key=True, autoincrement=False)
    gaia_release: Mapped[str]
    version: Mapped[int | None]
