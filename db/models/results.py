"""What the analyses found. Rows of fits are never updated or deleted."""

from sqlalchemy import (
    CheckConstraint,
    ForeignKey,
)
from sqlalchemy.orm import Mapped, mapped_column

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


class Measured(PerSpectrum):
    element: Mapped[str] = mapped_column(primary_key=True)
    x_fe: Mapped[float | None]
    x_fe_err: Mapped[float | None]
    is_limit: Mapped[bool]
    nlte: Mapped[str | None]
    flags: Mapped[int]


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


class Star(Base):
    """Unlike a fit, a star's row is replaced when what it rests on changes."""

    __tablename__ = "stars"
    version: Mapped[VersionId] = key()
    source_id: Mapped[Big] = key()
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
