"""Spectra, which are superseded but never updated or deleted."""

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
    Pixels,
    Precise,
    Release,
    SpectrumId,
    key,
)


class Grid(Base):
    """A wavelength array, shared by the spectra that have it."""

    __tablename__ = "grids"
    grid_id: Mapped[BigSerial]
    checksum: Mapped[str] = mapped_column(index=True)
    wavelength: Mapped[Pixels]


class Spectrum(Base):
    __tablename__ = "spectra"
    __table_args__ = (
        CheckConstraint("resolution IN ('low', 'high')", "resolution"),
        CheckConstraint(ON_THE_SKY, "on_the_sky"),
        Index("spectra_sky_idx", ZONE, "ra"),
        Index("spectra_object_idx", OBJECT_KEY, postgresql_where=text("object IS NOT NULL")),
        Index("spectra_exposure_idx", "exposure", postgresql_where=text("exposure IS NOT NULL")),
    )
    spectrum_id: Mapped[BigSerial]
    input_id: Mapped[InputId] = mapped_column(index=True)
    second_input_id: Mapped[InputId | None] = mapped_column(index=True)
    resolution: Mapped[str]
    name: Mapped[str] = mapped_column(index=True)
    object: Mapped[str | None]
    exposure: Mapped[str | None]
    instrument: Mapped[str]
    resolving_power: Mapped[float | None]
    frame: Mapped[str]
    barycorr: Mapped[float | None]
    shot_id: Mapped[Big | None] = mapped_column(index=True)
    ra: Mapped[Precise | None]
    dec: Mapped[Precise | None]
    mjd: Mapped[Precise | None]
    snr: Mapped[float]
    coverage: Mapped[float | None]
    contamination: Mapped[float | None]
    flags: Mapped[int]


class SpectrumData(Base):
    __tablename__ = "spectrum_data"
    __table_args__ = (CheckConstraint("cardinality(flux) = cardinality(flux_err)", "lengths"),)
    spectrum_id: Mapped[SpectrumId] = key()
    grid_id: Mapped[Big] = mapped_column(ForeignKey("grids.grid_id"))
    flux: Mapped[Pixels]
    flux_err: Mapped[Pixels]
    coverage: Mapped[Pixels | None]
    continuum: Mapped[Pixels | None]


class Superseded(Base):
    __tablename__ = "superseded"
    spectrum_id: Mapped[SpectrumId] = key()


class Tally(Base):
    """Changes in the number of current spectra. `status` adds these up, and counts no rows."""

    __tablename__ = "tallies"
    tally_id: Mapped[BigSerial]
    resolution: Mapped[str]
    change: Mapped[int]


class SpectrumLink(Base):
    """A spectrum's Gaia source. A file may name one whose row has not been loaded."""

    __tablename__ = "spectrum_links"
    spectrum_id: Mapped[SpectrumId] = key()
    gaia_release: Mapped[Release] = key()
    source_id: Mapped[Big] = mapped_column(index=True)
