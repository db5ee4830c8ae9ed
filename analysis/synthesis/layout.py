"""Where the high-resolution model has pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fibrecat.analysis.synthesis.grid import smoothed
from fibrecat.analysis.uves.profiles import CORE, WINDOW
from fibrecat.analysis.uves.segments import SIGMA_KMS, STEP_KMS, Segments
from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.wavelengths import C_KMS, velocity_grid

OVERSAMPLING = 2
WHOLE = velocity_grid(4750, 6850, STEP_KMS)
MARGIN, WIDEST_MARGIN = 0.6, 2.0  # Å of continuum beside a line, beyond its own half-width


@dataclass(frozen=True, eq=False)
class Layout:
    """The fitted segments, a window around each measured line, and all their pixels together.

    `chosen` is as `selection.chosen_lines` gives it.
    """

    chosen: pd.DataFrame

    @cached_property
    def masks(self) -> pd.DataFrame:
        return self.chosen[self.chosen["sets_parameters"]]

    @cached_property
    def measured(self) -> pd.DataFrame:
        return self.chosen[self.chosen["species"] != "H 1"].reset_index(drop=True)

    @cached_property
    def everything(self) -> Segments:
        return Segments(WHOLE[self._used])

    @cached_property
    def fitted(self) -> Ints:
        """The places of the fitted segments' pixels in `everything`."""
        return np.searchsorted(self._used, self._in_segments)

    @cached_property
    def windows(self) -> Ints:
        """The same for the windows, with a row for each measured line."""
        return np.searchsorted(self._used, self._in_windows)

    @cached_property
    def fine(self) -> Floats:
        """The wavelengths at which radiative transfer is solved."""
        finer = np.exp(np.arange(OVERSAMPLING) * STEP_KMS / OVERSAMPLING / C_KMS)
        return np.outer(self.everything.wavelength, finer).ravel()

    @cached_property
    def fine_cores(self) -> Ints:
        """The places in `fine` of the middle of each window."""
        core = np.arange(OVERSAMPLING * CORE.start, OVERSAMPLING * CORE.stop)
        return np.asarray(OVERSAMPLING * self.windows[:, :1] + core)

    def pieces(self) -> list[Floats]:
        return np.split(self.fine, OVERSAMPLING * self.everything.starts[1:])

    def coarse(self, flux: Floats) -> Floats:
        """From the fine grid to the model's."""
        return smoothed(flux, self.fine, SIGMA_KMS, OVERSAMPLING)

    @cached_property
    def _in_segments(self) -> Ints:
        width = self.masks["half_width"].to_numpy()
        reach = width + np.minimum(MARGIN + width, WIDEST_MARGIN)
        return np.flatnonzero(Segments(WHOLE).near(self.masks["wlcent"].to_numpy(), reach))

    @cached_property
    def _in_windows(self) -> Ints:
        centres = np.searchsorted(WHOLE, self.measured["wlcent"].to_numpy())
        return np.asarray(centres[:, None] + np.arange(WINDOW) - WINDOW // 2)

    @cached_property
    def _used(self) -> Ints:
        return np.union1d(self._in_segments, self._in_windows)
