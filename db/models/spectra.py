"""Spectra, which are never updated or deleted, and which of them the catalogue shows."""

from sqlalchemy import (
    ARRAY,
    CheckConstraint,
    ForeignKey,
    Index,
    Integer,
)
from sqlalchemy.orm import Mapped, mapped_column

from fibrecat.db.models.base import (
    ON_THE_SKY,
    ZONE,
    Base,
    Big,
    BigSerial,
    InputId,
    Pixels,
    Precise,
    SpectrumId,
    key,
    sparse_index,
)


class Grid(Base):
    """A wavelength array, shared by the spectra that have it. `db.packing` explains the columns."""

    __tablename__ = "grids"
    grid_id: Mapped[BigSerial]
    checksum: Mapped[str] = mapped_column(index=True)
    wavelength: Mapped[Pixels | None]
    start: Mapped[Precise | None]
    step: Mapped[Precise | None]
    n_pixels: Mapped[int]


class Spectrum(Base):
    """One `description` of an `observation` (see `core.identity`), as it was first seen."""

    __tablename__ = "spectra"
    __table_args__ = (
        CheckConstraint("resolution IN ('low', 'high')", "resolution"),
        CheckConstraint(ON_THE_SKY, "on_the_sky"),
        Index("spectra_sky_idx", ZONE, "ra"),
        sparse_index("spectra", "object_key"),
    )
    spectrum_id: Mapped[BigSerial]
    input_id: Mapped[InputId]
    second_input_id: Mapped[InputId | None]
    resolution: Mapped[str]
    name: Mapped[str]
    object: Mapped[str | None]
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
    object_key: Mapped[str | None]
    observation: Mapped[bytes] = mapped_column(index=True)
    description: Mapped[bytes]


class SpectrumData(Base):
    __tablename__ = "spectrum_data"
    __table_args__ = (
        CheckConstraint(
            "cardinality(flux_err) = coalesce(cardinality(err_runs), cardinality(flux))", "lengths"
        ),
    )
    spectrum_id: Mapped[SpectrumId] = key()
    grid_id: Mapped[Big] = mapped_column(ForeignKey("grids.grid_id"))
    flux: Mapped[Pixels]
    flux_err: Mapped[Pixels]
    coverage: Mapped[Pixels | None]
    continuum: Mapped[Pixels | None]
    err_runs: Mapped[list[int] | None] = mapped_column(ARRAY(Integer))


class Seen:
    """What a file says of a spectrum that another file with the same spectrum may not."""

    name: Mapped[str]
    exposure: Mapped[str | None]
    given_id: Mapped[Big | None]
    given_release: Mapped[str | None]


class Sighting(Seen, Base):
    """A spectrum in an input. `unfit` says why it is of no use without its other chips."""

    __tablename__ = "sightings"
    __table_args__ = (sparse_index("sightings", "exposure"), sparse_index("sightings", "unfit"))
    input_id: Mapped[InputId] = key()
    spectrum_id: Mapped[SpectrumId] = mapped_column(primary_key=True, index=True)
    unfit: Mapped[str | None]


class Chosen(Seen, Base):
    """The spectrum that stands for an observation, with its source in the active Gaia release.

    It is current unless a newer reduction of its shot has the same star.
    """

    __tablename__ = "chosen"
    __table_args__ = (
        Index("chosen_name_idx", "name"),
        sparse_index("chosen", "exposure"),
        sparse_index("chosen", "given_id"),
    )
    spectrum_id: Mapped[SpectrumId] = key()
    input_id: Mapped[int]
    second_input_id: Mapped[int | None]
    source_id: Mapped[Big | None] = mapped_column(index=True)
    is_current: Mapped[bool] = mapped_column(server_default="false")


class Tally(Base):
    """Changes in the number of current spectra. `status` adds these up, and counts no rows."""

    __tablename__ = "tallies"
    tally_id: Mapped[BigSerial]
    resolution: Mapped[str]
    change: Mapped[int]
