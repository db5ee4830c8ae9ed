"""HETDEX shots and their cross-match: the selection function."""

from sqlalchemy import (
    CheckConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from fibrecat.db.models.base import Base, Big, InputId, Precise, Release, SpectrumId, key


class Shot(Base):
    """A shot file, or one IFU's cube."""

    __tablename__ = "shots"
    input_id: Mapped[InputId] = key()
    shot_id: Mapped[Big] = mapped_column(index=True)
    cube_ifu: Mapped[str | None]
    ra: Mapped[Precise]
    dec: Mapped[Precise]
    radius: Mapped[float]
    search_ra: Mapped[Precise]
    search_dec: Mapped[Precise]
    search_radius: Mapped[Precise]
    position_angle: Mapped[float]
    mjd: Mapped[Precise]
    throughput: Mapped[float | None]
    recorded_seeing: Mapped[float | None]
    seeing: Mapped[float]
    offset_east: Mapped[float]
    offset_north: Mapped[float]
    data_release: Mapped[str]
    sky: Mapped[str]
    corrections: Mapped[str | None]
    missing_corrections: Mapped[str | None]
    gaia_release: Mapped[Release]
    gaia_digest: Mapped[Big]
    gaia_complete: Mapped[bool]


class Footprint(Base):
    __tablename__ = "footprints"
    input_id: Mapped[InputId] = key()
    ifu: Mapped[str] = key()
    ra: Mapped[Precise]
    dec: Mapped[Precise]


class Match(Base):
    __tablename__ = "matches"
    __table_args__ = (CheckConstraint("(spectrum_id IS NULL) <> (dropped IS NULL)", "outcome"),)
    input_id: Mapped[InputId] = key()
    source_id: Mapped[Big] = key()
    n_fibres: Mapped[int]
    separation: Mapped[float]
    coverage: Mapped[float]
    spectrum_id: Mapped[SpectrumId | None]
    dropped: Mapped[str | None]


class MatchedFibre(Base):
    __tablename__ = "matched_fibres"
    input_id: Mapped[InputId] = key()
    source_id: Mapped[Big] = key()
    fibre_id: Mapped[str] = key()
    separation: Mapped[float]
