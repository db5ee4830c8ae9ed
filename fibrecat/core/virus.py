"""Facts about VIRUS on the Hobby-Eberly Telescope (Hill et al. 2021; Gebhardt et al. 2021)."""

import numpy as np

NAME = "VIRUS"
WAVELENGTH = 3470.0 + 2.0 * np.arange(1036)
# The lines are equally wide in Å everywhere, so resolving power is quoted at one wavelength.
QUOTED_AT = 4500.0
RESOLVING_POWER = QUOTED_AT / 5.6
FIBRE_RADIUS = 0.75  # arcsec
