"""Reference values from other surveys."""

from sqlalchemy import (
    CheckConstraint,
    ForeignKey,
    Index,
    text,
)
from sqlalchemy.orm import Mapped, mapped_column

from fibrecat.db.models.base import (
    OBJECT_KEY,
    ON_THE_SKY,
    ZONE,
    Base,
    Big,
    BigSerial,
    InputId,
    Precise,
    Release,
)


class Label(Base):
    __tablename__ = "labels"
    __table_args__ = (
        CheckConstraint(ON_THE_SKY, "on_the_sky"),
        Index("labels_sky_idx", ZONE, "ra"),
        Index("labels_object_idx", OBJECT_KEY, postgresql_where=text("object IS NOT NULL")),
    )
    label_id: Mapped[BigSerial]
    input_id: Mapped[InputId] = mapped_column(index=True)
    survey: Mapped[str]
    name: Mapped[str | None] = mapped_column(index=True)
    object: Mapped[str | None]
    group: Mapped[str | None]
    ra: Mapped[Precise | None]
    dec: Mapped[Precise | None]
    snr: Mapped[float | None]
    rv: Mapped[float | None]
    rv_err: Mapped[float | None]
    teff: Mapped[float | None]
    teff_err: Mapped[float | None]
    logg: Mapped[float | None]
    logg_err: Mapped[float | None]
    feh: Mapped[float | None]
    feh_err: Mapped[float | None]


class LabelLink(Base):
    __tablename__ = "label_links"
    label_id: Mapped[Big] = mapped_column(ForeignKey("labels.label_id"), primary_key=True)
    gaia_release: Mapped[Release] = mapped_column(primary_key=True)
    source_id: Mapped[Big] = mapped_column(index=True)
