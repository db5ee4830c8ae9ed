"""How a star's light falls on the fibres, and the refinement of that from bright stars."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import least_squares

from fibrecat.core import virus
from fibrecat.core.arrays import Floats
from fibrecat.ingest.hetdex.shot import Light

# The telescope has no dispersion corrector. HETDEX takes this offset, in arcsec, for every shot.
REFRACTION = np.poly1d(
    np.polyfit([3500, 4000, 4500, 5000, 5500], [-0.74, -0.40, -0.08, 0.08, 0.20], deg=3)
)
PIVOT = 4550.0
TYPICAL_SEEING = 1.8  # arcsec
KNOTS = np.linspace(virus.WAVELENGTH[0], virus.WAVELENGTH[-1], 7)
KNOTS_TO_PIXELS = CubicSpline(KNOTS, np.eye(len(KNOTS)))(virus.WAVELENGTH).T.astype(np.float32)
BANDS = 7  # of 148 pixels each
PRIORS = {"fwhm": 0.3, "beta": 0.5, "slope": 0.15, "dx": 0.3, "dy": 0.3}
PROFILE_ERROR = 0.02  # of a fibre's light in a band, so that no one bright star decides
INTERPOLATION_BLUR = 0.73  # arcsec; a ring as wide as a cube's interpolation between fibres


def _disc() -> tuple[Floats, Floats]:
    """Points, as complex numbers, and weights for the mean over a fibre's face."""
    nodes, weights = np.polynomial.legendre.leggauss(3)
    turns = np.exp(2j * np.pi * (np.arange(7) + np.arange(3)[:, None] / 2) / 7)
    points = virus.FIBRE_RADIUS * np.sqrt((nodes[:, None] + 1) / 2) * turns
    return points.ravel(), np.repeat(weights / 14, 7)


_POINTS, _WEIGHTS = _disc()


@dataclass(frozen=True)
class Profile:
    """A Moffat (1969) profile whose FWHM goes as wavelength to the power `slope`.

    `dx` and `dy` say how far the stars lie from where the recorded astrometry puts them.
    """

    fwhm: float
    beta: float = 3.5
    slope: float = 0.0
    dx: float = 0.0
    dy: float = 0.0
    spaxel_area: float | None = None

    @classmethod
    def in_seeing(cls, seeing: float | None, spaxel_area: float | None) -> Profile:
        """The first guess, from the seeing that a shot records if that is believable."""
        is_believable = seeing is not None and 0.8 < seeing < 6
        return cls(seeing if seeing and is_believable else TYPICAL_SEEING, spaxel_area=spaxel_area)

    def share_at(self, offsets: Floats, wavelength: Floats) -> Floats:
        """The share of the light in fibres at `offsets` (..., 2) from the star, by wavelength."""
        points, weights = _POINTS, _WEIGHTS * np.pi * virus.FIBRE_RADIUS**2
        refraction = REFRACTION(wavelength)
        if self.spaxel_area is not None:
            ring = INTERPOLATION_BLUR * np.exp(2j * np.pi * np.arange(5) / 5)
            points, weights = (points[:, None] + ring).ravel(), np.repeat(_WEIGHTS / 5, 5)
            weights, refraction = weights * self.spaxel_area, 0 * refraction
        fwhm = self.fwhm * (wavelength / PIVOT) ** self.slope
        alpha2 = (fwhm**2 / (4 * (2 ** (1 / self.beta) - 1))).astype(np.float32)
        x = (offsets[..., :1] - self.dx - refraction).astype(np.float32)[..., None]
        y = (offsets[..., 1:] - self.dy).astype(np.float32)[..., None]
        r2 = (x + points.real.astype(np.float32)) ** 2 + (y + points.imag.astype(np.float32)) ** 2
        light = np.exp(np.float32(-self.beta) * np.log(1 + r2 / alpha2[:, None]))
        return np.asarray(light @ weights.astype(np.float32) * (self.beta - 1) / (np.pi * alpha2))

    def share(self, offsets: Floats) -> Floats:
        """The same at every pixel of the VIRUS grid."""
        at_knots = self.share_at(offsets, KNOTS).astype(np.float32)
        return np.asarray(np.maximum(at_knots @ KNOTS_TO_PIXELS, 0))


def refine(start: Profile, stars: Sequence[tuple[Floats, Light]]) -> Profile:
    """Fit the profile to lone stars, each given as its fibres' offsets and light."""
    offsets = np.concatenate([offset for offset, _ in stars])
    sizes = [len(offset) for offset, _ in stars]
    starts = np.cumsum([0, *sizes[:-1]])
    flux, ivar = np.concatenate([_in_bands(light) for _, light in stars], axis=1)
    wavelength = virus.WAVELENGTH.reshape(BANDS, -1).mean(axis=1)
    first = np.array([getattr(start, name) for name in PRIORS])
    widths = np.array(list(PRIORS.values()))

    def profile(steps: Floats) -> Profile:
        return replace(start, **dict(zip(PRIORS, (first + steps * widths).tolist(), strict=True)))

    def residuals(steps: Floats) -> Floats:
        share = profile(steps).share_at(offsets, wavelength)
        signal, norm = np.add.reduceat([share * ivar * flux, share**2 * ivar], starts, axis=1)
        model = share * np.repeat(signal / (norm + 1e-20), sizes, axis=0)
        return np.asarray(np.r_[((flux - model) * np.sqrt(ivar)).ravel(), steps])

    def jacobian(steps: Floats) -> Floats:
        # Steps far above SciPy's own, because the profile is computed in single precision.
        base = residuals(steps)
        return np.array([residuals(steps + step) - base for step in 0.01 * np.eye(5)]).T / 0.01

    lowest = np.array([(0.7 - start.fwhm) / widths[0], -3, -4, -4, -4])
    options = {"loss": "soft_l1", "f_scale": 2, "ftol": 1e-3, "max_nfev": 8}
    return profile(least_squares(residuals, np.zeros(5), jacobian, (lowest, 6), **options).x)


def _in_bands(light: Light) -> Floats:
    """Mean flux and its inverse variance in broad bands, without cosmic rays."""
    flux, ivar = (a.reshape(len(a), BANDS, -1) for a in (light.flux, light.ivar))
    good = ivar > 0
    for _ in range(2):
        count = np.maximum(good.sum(axis=2), 1)
        mean = (flux * good).sum(axis=2) / count
        good &= (flux - 1.5 * mean[..., None]) * np.sqrt(ivar) < 5
    total = (ivar * good).sum(axis=2) * (count > 0.8 * flux.shape[2])
    return np.array([mean, total / (1 + total * (PROFILE_ERROR * mean) ** 2)])
