"""What the analyses found. Rows of fits are never updated or deleted."""

from sqlalchemy import (
    CheckConstraint,
    ForeignKey,
    ForeignKeyConstraint,
)
from sqlalchemy.orm import Mapped, declared_attr, mapped_column

from fibrecat.db.models.base import (
    Base,
    Big,
    Now,
    Pixels,
    Precise,
    Serial,
    SpectrumId,
    VersionId,
    key,
)
from fibrecat.db.models.work import PerSpectrum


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
    solution: Mapped[Pixels | None]


class RadialVelocity(Fitted, Base):
    __tablename__ = "radial_velocities"
    __table_args__ = (
        CheckConstraint("rv_err > 0", "positive_error"),
        CheckConstraint("shift IS NOT NULL OR flags <> 0", "flagged_if_empty"),
    )
    feh_is_limit: Mapped[bool | None]
    alpha_fe: Mapped[float | None]
    alpha_fe_err: Mapped[float | None]
    c_fe: Mapped[float | None]
    c_fe_err: Mapped[float | None]
    c_fe_is_limit: Mapped[bool | None]
    spectral_class: Mapped[str | None]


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
    feh_lte: Mapped[float | None]
    veiling: Mapped[float | None]


class Measured:
    """A part of a high-resolution fit."""

    version: Mapped[int] = key()
    spectrum_id: Mapped[Big] = key()
    element: Mapped[str] = mapped_column(primary_key=True)
    x_fe: Mapped[float | None]
    x_fe_err: Mapped[float | None]
    is_limit: Mapped[bool]
    nlte: Mapped[str | None]
    flags: Mapped[int]

    @declared_attr.directive
    def __table_args__(cls) -> tuple[ForeignKeyConstraint]:  # noqa: N805
        fit = ["uves_parameters.version", "uves_parameters.spectrum_id"]
        return (ForeignKeyConstraint(["version", "spectrum_id"], fit),)


class Abundance(Measured, Base):
    __tablename__ = "abundances"
    n_lines: Mapped[int]


class LineAbundance(Measured, Base):
    __tablename__ = "line_abundances"
    wavelength: Mapped[Precise] = mapped_column(primary_key=True, sort_order=1)
    species: Mapped[str]
    excitation: Mapped[float | None]
    nlte_correction: Mapped[float | None]


class ParallaxSolution(PerSpectrum, Base):
    """Kept apart from the fit, because a parallax may change. `evidence` is a hash of that."""

    __tablename__ = "parallax_solutions"
    evidence: Mapped[str]
    teff_plx: Mapped[float | None]
    teff_plx_err: Mapped[float | None]
    logg_plx: Mapped[float | None]
    logg_plx_err: Mapped[float | None]
    feh_plx: Mapped[float | None]
    feh_plx_err: Mapped[float | None]


class ZeroPoint(Base):
    __tablename__ = "zero_points"
    version: Mapped[VersionId] = key()
    instrument: Mapped[str] = key()
    zero_point: Mapped[float | None]
    zero_point_err: Mapped[float | None]
    error_floor: Mapped[float | None]
    n_reference: Mapped[int]
    n_repeats: Mapped[int]
    n_fields: Mapped[int | None]


class SurveyOffset(Base):
    __tablename__ = "survey_offsets"
    version: Mapped[VersionId] = key()
    instrument: Mapped[str] = key()
    survey: Mapped[str] = key()
    survey_offset: Mapped[float | None]
    survey_offset_err: Mapped[float | None]
    n_reference: Mapped[int]
    n_fields: Mapped[int]
    is_used: Mapped[bool]


class CandidateRun(Base):
    """One t-SNE map. `state` lets more spectra be placed on it, and `grounds` dates its rows."""

    __tablename__ = "candidate_runs"
    run_id: Mapped[Serial]
    version: Mapped[VersionId]
    rv_version: Mapped[VersionId]
    grounds: Mapped[str]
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
