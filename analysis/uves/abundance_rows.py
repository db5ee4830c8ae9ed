"""Abundances as a catalogue holds them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Abundance:
    """An element's [X/Fe], or its upper limit. `nlte` names the correction that its lines had."""

    element: str
    x_fe: float
    x_fe_err: float | None
    n_lines: int
    is_limit: bool
    nlte: str | None
    flags: int


@dataclass(frozen=True)
class LineAbundance:
    """[X/Fe] from one line, in Å in air and eV. It includes `nlte_correction`."""

    element: str
    species: str
    wavelength: float
    excitation: float
    x_fe: float
    x_fe_err: float | None
    is_limit: bool
    nlte_correction: float | None
    nlte: str | None
    flags: int
