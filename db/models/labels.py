"""Reference values from other surveys."""

from sqlalchemy import (
    CheckConstraint,
    ForeignKey,
    Index,
)
from sqlalchemy.orm import Mapped, mapped_column

from fibrecat.db.models.base import (
    ON_THE_SKY,
    ZONE,
    Base,
    Big,
    BigSerial,
    InputId,
    Precise,
    key,
    sparse_index,
)


class Label(Base):
    """`given_id` is the Gaia id in the file, and `given_release` its release if the file says."""

    __tablename__ = "labels"
    __table_args__ = (
        CheckConstraint(ON_THE_SKY, "on_the_sky"),
        Index("labels_sky_idx", ZONE, "ra"),
        sparse_index("labels", "object_key"),
        sparse_index("labels", "given_id"),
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
    object_key: Mapped[str | None]
    given_id: Mapped[Big | None]
    given_release: Mapped[str | None]


class LabelLink(Base):
    """A label's source in the active Gaia release."""

    __tablename__ = "label_links"
    label_id: Mapped[Big] = mapped_column(ForeignKey("labels.label_id"), primary_key=True)
    source_id: Mapped[Big] = mapped_column(index=True)


class ReferenceSurvey(Base):
    """The surveys that the operator has chosen for zero points. With none chosen, all count."""

    __tablename__ = "reference_surveys"
    survey: Mapped[str] = key()
