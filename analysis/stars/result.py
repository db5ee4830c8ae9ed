"""A row of `stars`."""

from dataclasses import dataclass

from fibrecat.db.stars import Element


@dataclass(frozen=True)
class StarSpectrum:
    spectrum_id: int
    in_rv: bool
    in_parameters: bool


@dataclass(frozen=True)
class StarResult:
    """Without a `p_metal_poor`, that of the star's one low-resolution visit holds."""

    flags: int
    n_spectra: int
    snr: float
    n_rv: int
    rv: float | None = None
    rv_err: float | None = None
    rv_variable: bool | None = None
    teff: float | None = None
    teff_err: float | None = None
    logg: float | None = None
    logg_err: float | None = None
    feh: float | None = None
    feh_err: float | None = None
    feh_is_limit: bool | None = None
    alpha_fe: float | None = None
    alpha_fe_err: float | None = None
    c_fe: float | None = None
    c_fe_err: float | None = None
    c_fe_is_limit: bool | None = None
    parameter_origin: str | None = None
    p_metal_poor: float | None = None
    is_candidate: bool | None = None
    distance: float | None = None
    distance_err: float | None = None
    a_g: float | None = None
    a_g_err: float | None = None
    mass: float | None = None
    mass_err: float | None = None
    v_r: float | None = None
    v_r_err: float | None = None
    v_phi: float | None = None
    v_phi_err: float | None = None
    v_z: float | None = None
    v_z_err: float | None = None
    l_z: float | None = None
    l_z_err: float | None = None
    energy: float | None = None
    energy_err: float | None = None
    eccentricity: float | None = None
    eccentricity_err: float | None = None
    z_max: float | None = None
    z_max_err: float | None = None
    parallax_zero_point: float | None = None
    star_spectra: tuple[StarSpectrum, ...] = ()
    star_abundances: tuple[Element, ...] = ()
