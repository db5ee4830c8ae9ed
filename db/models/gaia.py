"""The Gaia cache."""

from sqlalchemy import (
    CheckConstraint,
    Index,
    text,
)
from sqlalchemy.orm import Mapped, mapped_column

from fibrecat.db.models.base import ON_THE_SKY, ZONE, Base, Big, Now, Precise, Release, key


class GaiaRelease(Base):
    __tablename__ = "gaia_releases"
    __table_args__ = (
        Index("one_active_release", "is_active", unique=True, postgresql_where=text("is_active")),
    )
    gaia_release: Mapped[str] = key()
    is_active: Mapped[bool]


class GaiaTile(Base):
    """A HEALPix pixel of which every source has been fetched from the archive."""

    __tablename__ = "gaia_tiles"
    gaia_release: Mapped[Release] = key()
    tile: Mapped[int] = key()
    fetched_at: Mapped[Now]


class GaiaValues:
    ref_epoch: Mapped[float]
    ra: Mapped[Precise]
    ra_err: Mapped[float | None]
    dec: Mapped[Precise]
    dec_err: Mapped[float | None]
    pmra: Mapped[Precise | None]
    pmra_err: Mapped[float | None]
    pmdec: Mapped[Precise | None]
    pmdec_err: Mapped[float | None]
    parallax: Mapped[Precise | None]
    parallax_err: Mapped[float | None]
    ruwe: Mapped[float | None]
    phot_g_mean_mag: Mapped[float | None]
    bp_rp: Mapped[float | None]
    parallax_pmra_corr: Mapped[float | None]
    parallax_pmdec_corr: Mapped[float | None]
    pmra_pmdec_corr: Mapped[float | None]
    nu_eff_used_in_astrometry: Mapped[float | None]
    pseudocolour: Mapped[float | None]


class GaiaRow(GaiaValues, Base):
    """A source as one input gave it or, with no input, as the archive did."""

    __tablename__ = "gaia_rows"
    source_id: Mapped[Big] = mapped_column(index=True)
    gaia_release: Mapped[str]
    input_id: Mapped[int | None] = mapped_column(index=True)
    __mapper_args__ = {"primary_key": ["source_id", "gaia_release", "input_id"]}  # noqa: RUF012


class GaiaSource(GaiaValues, Base):
    """Derived from the rows of current inputs: each value is the latest that any of them gives."""

    __tablename__ = "gaia_sources"
    __table_args__ = (
        CheckConstraint(ON_THE_SKY, "on_the_sky"),
        Index("gaia_sources_sky_idx", ZONE, "ra"),
        Index(
            "gaia_sources_fast_idx",
            "gaia_release",
            postgresql_where=text("abs(pmra) + abs(pmdec) > 300"),
        ),
    )
    source_id: Mapped[Big] = key()
    gaia_release: Mapped[str] = key()  # no foreign key, whose checks cost more than an index
