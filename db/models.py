"""The tables of schema `store`. Users query `vac` instead; `db.glossary` explains the columns.

Spectra and results are never updated or deleted.
"""

from datetime import datetime
from typing import Annotated, Any, ClassVar

from sqlalchemy import (
    ARRAY,
    REAL,
    BigInteger,
    CheckConstraint,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    LargeBinary,
    MetaData,
    Text,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

Serial = Annotated[int, mapped_column(Identity(), primary_key=True)]
BigSerial = Annotated[int, mapped_column(BigInteger, Identity(), primary_key=True)]
Big = Annotated[int, mapped_column(BigInteger)]
Precise = Annotated[float, mapped_column(Double)]
Pixels = Annotated[list[float], mapped_column(ARRAY(REAL))]
Now = Annotated[datetime, mapped_column(server_default=func.now())]
Count = Annotated[int, mapped_column(server_default="0")]
InputId = Annotated[int, mapped_column(ForeignKey("inputs.input_id"))]
VersionId = Annotated[int, mapped_column(ForeignKey("versions.version"))]
SpectrumId = Annotated[int, mapped_column(BigInteger, ForeignKey("spectra.spectrum_id"))]
Release = Annotated[str, mapped_column(ForeignKey("gaia_releases.gaia_release"))]

ZONE = text('(floor("dec" * 60)::integer)')
ON_THE_SKY = 'ra >= 0 AND ra <= 360 AND "dec" BETWEEN -90 AND 90'
OBJECT_KEY = text("regexp_replace(lower(object), '[^a-z0-9+]'::text, ''::text, 'g'::text)")


def key() -> Any:
    return mapped_column(primary_key=True, sort_order=-1)


class Base(DeclarativeBase):
    metadata = MetaData(
        schema="store",
        naming_convention={
            "pk": "%(table_name)s_pkey",
            "fk": "%(table_name)s_%(column_0_name)s_fkey",
            "uq": "%(table_name)s_%(column_0_name)s_key",
            "ix": "%(table_name)s_%(column_0_name)s_idx",
            "ck": "%(table_name)s_%(constraint_name)s",
        },
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: REAL,
        bytes: LargeBinary,
        datetime: DateTime(timezone=True),
        dict[str, Any]: JSONB,
    }


class Input(Base):
    """A file's content plus the ingest settings."""

    __tablename__ = "inputs"
    input_id: Mapped[Serial]
    kind: Mapped[str]
    path: Mapped[str]
    checksum: Mapped[str] = mapped_column(index=True)
    settings: Mapped[dict[str, Any]]
    is_current: Mapped[bool] = mapped_column(server_default="true")
    ingested_at: Mapped[Now]


class File(Base):
    """What became of each path when it was last seen, so that unchanged files are not read."""

    __tablename__ = "files"
    __table_args__ = (CheckConstraint("state IN ('done', 'failed', 'waiting')", "state"),)
    kind: Mapped[str] = key()
    path: Mapped[str] = key()
    stamp: Mapped[str]
    state: Mapped[str] = mapped_column(index=True)
    reason: Mapped[str | None]
    input_id: Mapped[InputId | None] = mapped_column(index=True)


class Tally(Base):
    """Changes in the number of current spectra. `status` adds these up, and counts no rows."""

    __tablename__ = "tallies"
    tally_id: Mapped[BigSerial]
    resolution: Mapped[str]
    change: Mapped[int]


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


class GaiaSource(Base):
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
    gaia_release: Mapped[Release] = key()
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


class SpectrumLink(Base):
    """A spectrum's Gaia source. A file may name one whose row has not been loaded."""

    __tablename__ = "spectrum_links"
    spectrum_id: Mapped[SpectrumId] = key()
    gaia_release: Mapped[Release] = key()
    source_id: Mapped[Big] = mapped_column(index=True)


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


class Version(Base):
    __tablename__ = "versions"
    __table_args__ = (
        Index("one_current_version", "analysis", unique=True, postgresql_where=text("is_current")),
    )
    version: Mapped[Serial]
    analysis: Mapped[str]
    resolution: Mapped[str]
    fingerprint: Mapped[str] = mapped_column(unique=True)
    revision: Mapped[str]
    settings: Mapped[dict[str, Any]]
    model_checksum: Mapped[str]
    physics: Mapped[str]
    code_version: Mapped[str]
    libraries: Mapped[dict[str, Any]]
    is_current: Mapped[bool]
    created_at: Mapped[Now]
    adopted_at: Mapped[datetime | None]
    settled_for: Mapped[str | None]


class PerSpectrum:
    version: Mapped[VersionId] = key()
    spectrum_id: Mapped[SpectrumId] = key()


class Task(PerSpectrum, Base):
    """Unfinished work. `worker` is the key of the advisory lock that its claimant holds."""

    __tablename__ = "queue"
    __table_args__ = (
        Index("queue_claimed_idx", "worker", postgresql_where=text("worker IS NOT NULL")),
    )
    worker: Mapped[Big | None]
    attempts: Mapped[Count]
    deaths: Mapped[Count]


class Failure(PerSpectrum, Base):
    __tablename__ = "failures"
    reason: Mapped[str]
    failed_at: Mapped[Now]


class Fitted(PerSpectrum):
    rv: Mapped[float | None]
    rv_err: Mapped[float | None]
    rv_stat_err: Mapped[float | None]
    shift: Mapped[float | None]
    teff: Mapped[float | None]
    teff_err: Mapped[float | None]
    logg: Mapped[float | None]
    logg_err: Mapped[float | None]
    feh: Mapped[float | None]
    feh_err: Mapped[float | None]
    chi2: Mapped[float | None]
    flags: Mapped[int]


class RadialVelocity(Fitted, Base):
    __tablename__ = "radial_velocities"
    __table_args__ = (
        CheckConstraint("rv_err > 0", "positive_error"),
        CheckConstraint("shift IS NOT NULL OR flags <> 0", "flagged_if_empty"),
    )


class UvesParameters(Fitted, Base):
    __tablename__ = "uves_parameters"
    __table_args__ = (CheckConstraint("teff IS NOT NULL OR flags <> 0", "flagged_if_empty"),)
    vmic: Mapped[float | None]
    vmic_err: Mapped[float | None]
    vsini: Mapped[float | None]
    vsini_err: Mapped[float | None]
    vsini_is_limit: Mapped[bool | None]
    broadening: Mapped[float | None]
    mg_fe: Mapped[float | None]
    mg_fe_err: Mapped[float | None]
    ca_fe: Mapped[float | None]
    ca_fe_err: Mapped[float | None]
    teff_stat_err: Mapped[float | None]
    logg_stat_err: Mapped[float | None]
    feh_stat_err: Mapped[float | None]
    teff_per_logg: Mapped[float | None]
    feh_per_logg: Mapped[float | None]
    n_segments: Mapped[int | None]


class ParallaxSolution(PerSpectrum, Base):
    """Kept apart from the fit, because a star's parallax may arrive after it."""

    __tablename__ = "parallax_solutions"
    gaia_release: Mapped[Release] = key()
    teff_plx: Mapped[float]
    teff_plx_err: Mapped[float]
    logg_plx: Mapped[float]
    logg_plx_err: Mapped[float]
    feh_plx: Mapped[float]
    feh_plx_err: Mapped[float]


class ZeroPoint(Base):
    __tablename__ = "zero_points"
    version: Mapped[VersionId] = key()
    instrument: Mapped[str] = key()
    zero_point: Mapped[float | None]
    zero_point_err: Mapped[float | None]
    error_floor: Mapped[float | None]
    n_reference: Mapped[int]
    n_repeats: Mapped[int]


class CandidateRun(Base):
    """One t-SNE map. `state` holds what it takes to place more spectra on it."""

    __tablename__ = "candidate_runs"
    run_id: Mapped[Serial]
    version: Mapped[VersionId]
    rv_version: Mapped[VersionId]
    labels_checksum: Mapped[str]
    n_spectra: Mapped[int]
    n_labelled: Mapped[int]
    label_origin: Mapped[str]
    metal_poor_share: Mapped[float | None]
    state: Mapped[bytes]
    created_at: Mapped[Now]


class Candidate(Base):
    __tablename__ = "candidates"
    __table_args__ = (CheckConstraint("p_metal_poor BETWEEN 0 AND 1", "probability"),)
    run_id: Mapped[int] = mapped_column(ForeignKey("candidate_runs.run_id"), primary_key=True)
    spectrum_id: Mapped[SpectrumId] = mapped_column(primary_key=True)
    x: Mapped[float]
    y: Mapped[float]
    p_metal_poor: Mapped[float | None]
    is_candidate: Mapped[bool]
    neighbour_spectrum_id: Mapped[Big | None]
    neighbour_feh: Mapped[float | None]
    flags: Mapped[int]


class DataRelease(Base):
    __tablename__ = "releases"
    name: Mapped[str] = key()
    title: Mapped[str]
    authors: Mapped[str]
    abstract: Mapped[str]
    selection: Mapped[dict[str, Any]]
    n_spectra: Mapped[int]
    n_pending: Mapped[int]
    created_at: Mapped[Now]
