"""Stars drawn from a simple Milky Way, whose light, distances and motions agree."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from astropy import units
from astropy.coordinates import SkyCoord
from astropy_healpix import xyz_to_healpix

from fibrecat.analysis.modelfile import GALAXY
from fibrecat.analysis.rv.labels import usual_alpha
from fibrecat.analysis.star import alpha_as_metals
from fibrecat.analysis.stars.galaxy import load_galaxy
from fibrecat.analysis.stars.posterior import A_G_PER_COLOUR, A_G_PER_EBV, SUN_KPC
from fibrecat.analysis.stars.with_gaia import colour_error
from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.sky import unit_vectors

MAGNITUDES, TEMPERATURES = (14.5, 19.5), (4400, 6700)
TRUTH = ["teff", "logg", "feh", "alpha_fe", "c_fe", "rv", "distance"]
CARBON_RICH_BELOW, CARBON_RICH_SHARE = -1.9, 0.3
MEAN_ZERO_POINT_MAS = -0.03


@dataclass(frozen=True)
class Population:
    """`share` is near the Sun. A halo has no height. Speeds are outwards, round and up, in km/s."""

    share: float
    metals: float
    metals_spread: float
    height_kpc: float | None
    rotation: float
    dispersions: tuple[float, float, float]

    def numbers(self, metals: Floats, kpc: Floats, upwards: float) -> Floats:
        common = np.exp(-0.5 * ((metals - self.metals) / self.metals_spread) ** 2)
        if self.height_kpc is None:
            density = (1 + (kpc / SUN_KPC) ** 2) ** -1.5
        else:
            density = np.exp(-kpc * upwards / self.height_kpc)
        return np.asarray(self.share / self.metals_spread * common * density * kpc**3)


# The halo is more common than the real one, so that a few fields have something to find.
POPULATIONS = (
    Population(1.0, -0.05, 0.22, 0.3, 212, (35, 22, 18)),
    Population(0.05, -0.35, 0.28, 0.9, 180, (63, 40, 38)),
    Population(0.0016, -1.7, 0.55, None, 20, (120, 100, 90)),
    Population(0.0008, -1.0, 0.3, None, 0, (190, 40, 75)),  # accreted, on radial orbits
)


def stars_at(places: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A star for each position, with its `TRUTH` and with Gaia's columns, which have noise."""
    galaxy = load_galaxy(GALAXY)
    galactic = SkyCoord(places["ra"], places["dec"], unit="deg").galactic
    a_g = A_G_PER_EBV * galaxy.reddening(galactic.l.rad, galactic.b.rad)[:, 0]
    magnitude = rng.uniform(*MAGNITUDES, len(places))
    cells = pd.DataFrame(galaxy.cells).loc[lambda cells: cells["teff"].between(*TEMPERATURES)]
    sights = zip(magnitude - a_g, np.abs(np.sin(galactic.b.rad)), strict=True)
    drawn = pd.DataFrame([_draw(cells, *sight, rng) for sight in sights])
    stars = places.assign(
        source_id=gaia_ids(places, rng),
        phot_g_mean_mag=magnitude,
        bp_rp=rng.normal(drawn["colour"] + a_g / A_G_PER_COLOUR, colour_error(magnitude)),
        **drawn[["teff", "logg", "distance"]],
        **_abundances(drawn["metals"].to_numpy(), rng),
    )
    return _as_gaia_sees(stars, _moving(stars, list(drawn["population"]), rng), rng)


def gaia_ids(places: pd.DataFrame, rng: np.random.Generator) -> Ints:
    """Like real ones, they begin with their HEALPix pixel."""
    vectors = unit_vectors(places["ra"].to_numpy(), places["dec"].to_numpy())
    pixel = xyz_to_healpix(*vectors.T, 4096, order="nested").astype(np.int64)
    return np.asarray((pixel << 35) + rng.integers(2**34, size=len(places)))


def _draw(
    cells: pd.DataFrame, magnitude: float, upwards: float, rng: np.random.Generator
) -> dict[str, object]:
    """A cell of the isochrones and a population, as often as they give a star so bright."""
    kpc = 10 ** ((magnitude - cells["magnitude"].to_numpy()) / 5 - 2)
    numbers = [each.numbers(cells["metals"].to_numpy(), kpc, upwards) for each in POPULATIONS]
    chances = (np.array(numbers) * cells["weight"].to_numpy()).ravel()
    which, row = divmod(rng.choice(len(chances), p=chances / chances.sum()), len(cells))
    return {**cells.iloc[row], "distance": 1000 * kpc[row], "population": POPULATIONS[which]}


def _abundances(metals: Floats, rng: np.random.Generator) -> dict[str, Floats]:
    """The α elements make up part of a metal-poor star's metals."""
    alpha = rng.normal([usual_alpha(each - 0.2) for each in metals], 0.04)
    feh = metals - alpha_as_metals(alpha) + rng.uniform(-0.12, 0.12, len(metals))
    is_rich = (feh < CARBON_RICH_BELOW) & (rng.random(len(feh)) < CARBON_RICH_SHARE)
    carbon = np.where(is_rich, rng.uniform(1.0, 2.0, len(feh)), np.nan)
    return {"feh": feh.clip(max=0.45), "alpha_fe": alpha, "c_fe": carbon}


def _moving(
    stars: pd.DataFrame, populations: list[Population], rng: np.random.Generator
) -> SkyCoord:
    sky = [stars[name].to_numpy() for name in ("ra", "dec", "distance")]
    place = SkyCoord(*sky, unit=("deg", "deg", "pc")).galactocentric.cartesian
    means = [(0, each.rotation, 0) for each in populations]
    out, round_, up = rng.normal(means, [each.dispersions for each in populations]).T
    cos, sin = (axis.value / np.hypot(place.x, place.y).value for axis in (place.x, place.y))
    speeds = np.array([out * cos + round_ * sin, out * sin - round_ * cos, up]) * units.km / units.s
    velocity = dict(zip(("v_x", "v_y", "v_z"), speeds, strict=True))
    return SkyCoord(*place.xyz, **velocity, frame="galactocentric").icrs


def _as_gaia_sees(stars: pd.DataFrame, true: SkyCoord, rng: np.random.Generator) -> pd.DataFrame:
    error = 0.025 * 10 ** (0.25 * (stars["phot_g_mean_mag"] - 15).clip(0))  # mas, and mas/yr
    return stars.assign(
        rv=true.radial_velocity.to_value("km/s"),
        parallax=rng.normal(1000 / stars["distance"] + MEAN_ZERO_POINT_MAS, error),
        pmra=rng.normal(true.pm_ra_cosdec.to_value("mas/yr"), error),
        pmdec=rng.normal(true.pm_dec.to_value("mas/yr"), error),
        **{f"{name}_error": error for name in ("parallax", "pmra", "pmdec")},
    )
