"""From a shot and the Gaia sources in it to matches and spectra."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from fibrecat.core import virus
from fibrecat.core.arrays import Floats, Ints, Mask
from fibrecat.core.continuum import boosted_median, filled, well_covered
from fibrecat.core.flags import Flag
from fibrecat.core.settings import HetdexSettings
from fibrecat.core.sky import coordinates
from fibrecat.core.spectrum import Frame, Spectrum, quick_median
from fibrecat.ingest.barycentric import HET, barycentric_velocity
from fibrecat.ingest.hetdex.extraction import extract
from fibrecat.ingest.hetdex.profile import PIVOT, Profile, refine
from fibrecat.ingest.hetdex.shot import Light, Shot

# Lengths are in arcsec.
MATCH_RADIUS = 3.0
APERTURE = 3.0 + virus.FIBRE_RADIUS  # takes every fibre that overlaps 3 arcsec
SEARCH_RADIUS = 7.0
NEIGHBOUR_CORE = 2.5  # fibres this near a neighbour pin down its flux
UNRESOLVED = 0.8  # closer stars cannot be told apart
NEGLIGIBLE_LIGHT, BLENDED_LIGHT = 0.003, 0.1
MAX_NEIGHBOURS, MAX_PROFILE_STARS, MAX_PROFILE_STARS_IN_CUBE = 8, 16, 3
MIN_COVERAGE = 0.05
SQUARES = 256  # along each side of a grid that covers the field; a power of 2
UNKNOWN_MAGNITUDE = 21.0  # a source without G is at Gaia's limit
# A star that refines the profile has under this share of others' light, and a fibre this near.
LONE_LIGHT, CENTRED = 0.01, 1.2
FIBRE_AREA = np.pi * virus.FIBRE_RADIUS**2  # arcsec²
# A star's brightness is its median flux at 4270-5270 Å, and its light is shared out as at 4770 Å.
LEVEL_PIXELS, MIDDLE_PIXEL = slice(400, 900, 4), 650
FAINTEST_LEVEL = 1e-3  # 1e-17 erg/s/cm²/Å; keeps a star that is not seen from dividing by zero
# HETDEX saturates near G = 14 (Hawkins et al. 2021). The flux per Å is that of such a star's
# brightest fibre in good seeing.
SATURATING_MAGNITUDE, SATURATING_FLUX = 14.0, 500.0


@dataclass(frozen=True)
class Sources:
    """Gaia sources at the shot's epoch."""

    source_id: Ints
    vectors: Floats
    magnitude: Floats


@dataclass(frozen=True)
class Match:
    source_id: int
    fibres: Ints
    separations: Floats
    coverage: float
    spectrum: Spectrum | None


@dataclass(frozen=True)
class _Target:
    """`stars` are those solved together, the target first. `unsolved` is the light of others
    in its aperture, relative to its own."""

    stars: Ints
    fibres: Ints
    aperture: Mask
    unsolved: float


class Field:
    """The geometry of one shot: which stars light which fibres."""

    def __init__(self, shot: Shot, sources: Sources, settings: HetdexSettings) -> None:
        self.shot, self.sources, self.settings = shot, sources, settings
        self.profile = Profile.in_seeing(shot.seeing, shot.spaxel_area)
        self.stars, self.fibres = shot.to_plane(sources.vectors), shot.to_plane(shot.vectors)
        self.brightness = 10 ** (-0.4 * np.nan_to_num(sources.magnitude, nan=UNKNOWN_MAGNITUDE))
        self._star_tree = KDTree(self.stars)
        placed = _roughly_near(self.fibres, self.stars, SEARCH_RADIUS + NEIGHBOUR_CORE)
        tree = KDTree(self.fibres[placed], 64, compact_nodes=False, balanced_tree=False)
        nearby = tree.query_ball_point(
            self.stars, SEARCH_RADIUS + NEIGHBOUR_CORE, return_sorted=True
        )
        self.targets = [
            self._target(star, placed[rows])
            for star, rows in enumerate(nearby)
            if rows and self._distances([star], placed[rows]).min() <= MATCH_RADIUS
        ]
        self.rows = np.unique(np.concatenate([np.empty(0, int), *(t.fibres for t in self.targets)]))

    def _offsets(self, stars: Ints | list[int], fibres: Ints) -> Floats:
        return np.asarray(
            self.fibres.take(fibres, axis=0) - self.stars.take(stars, axis=0)[:, None]
        )

    def _distances(self, stars: Ints | list[int], fibres: Ints) -> Floats:
        offsets = self._offsets(stars, fibres)
        return np.asarray(np.hypot(offsets[..., 0], offsets[..., 1]))

    def _target(self, star: int, fibres: Ints) -> _Target:
        aperture = self._distances([star], fibres)[0] <= APERTURE
        around = self._star_tree.query_ball_point(self.stars[star], 1.5 * SEARCH_RADIUS)
        stars = np.array([star, *sorted(set(around) - {star})])
        light = np.ones(1)
        if len(stars) > 1:
            share = self.profile.share_at(self._offsets(stars, fibres[aperture]), np.array([PIVOT]))
            light = self.brightness[stars] * (share[..., 0] @ share[0, :, 0])
            light /= light[0]
        solved = [0]
        for i in np.argsort(-light) if self.settings.deblend else ():
            gaps = np.hypot(*(self.stars[stars[solved]] - self.stars[stars[i]]).T)
            if light[i] > NEGLIGIBLE_LIGHT and gaps.min() > UNRESOLVED:
                solved = [*solved, int(i)][: 1 + MAX_NEIGHBOURS]
        used = aperture | (self._distances(stars[solved], fibres) <= NEIGHBOUR_CORE).any(axis=0)
        unsolved = float(light.sum() - light[solved].sum())
        return _Target(stars[solved], fibres[used], aperture[used], unsolved)

    def _light_of(self, target: _Target, light: Light) -> Light:
        places = np.searchsorted(self.rows, target.fibres)
        return Light(light.flux[places], light.ivar[places])

    def refined_profile(self, light: Light) -> Profile:
        """From the brightest lone stars that are well inside an IFU and not saturated."""
        lone = [
            target
            for target in self.targets
            if len(target.stars) == 1
            and target.unsolved < LONE_LIGHT
            and self.sources.magnitude[target.stars[0]] > SATURATING_MAGNITUDE
            and self._distances(target.stars, target.fibres).min() < CENTRED
        ]
        lone.sort(key=lambda target: -self.brightness[target.stars[0]])
        most = MAX_PROFILE_STARS if self.shot.spaxel_area is None else MAX_PROFILE_STARS_IN_CUBE
        if not (lone and self.settings.refine_profile):
            return self.profile
        best = lone[:most]
        stars = [(self._offsets(t.stars, t.fibres)[0], self._light_of(t, light)) for t in best]
        return refine(self.profile, stars)

    def extract(self, light: Light, profile: Profile) -> list[Match]:
        stars = [target.stars[0] for target in self.targets]
        ra, dec = coordinates(self.sources.vectors[stars])
        barycorr = barycentric_velocity(ra, dec, self.shot.mjd, HET)
        places = zip(ra.tolist(), dec.tolist(), barycorr.tolist(), strict=True)
        return [
            self._match(target, self._light_of(target, light), profile, *place)
            for target, place in zip(self.targets, places, strict=True)
        ]

    def _match(
        self,
        target: _Target,
        light: Light,
        profile: Profile,
        ra: float,
        dec: float,
        barycorr: float,
    ) -> Match:
        star, shot = target.stars[0], self.shot
        source_id = int(self.sources.source_id[star])
        share = profile.share(self._offsets(target.stars, target.fibres))
        found = extract(light, share, target.aperture, self.settings.reject_cosmic_rays)
        flux, coverage = found.flux[0], float(quick_median(found.coverage))
        spectrum = None
        if coverage >= MIN_COVERAGE:
            fibre_flux = _typical_fibre_flux(found.flux, share)
            own_light, *neighbours_light = fibre_flux[:, target.aperture].sum(axis=1)
            spaxels_per_fibre = FIBRE_AREA / (shot.spaxel_area or FIBRE_AREA)
            peak = fibre_flux[0].max() * spaxels_per_fibre
            bright = self.sources.magnitude[star] < SATURATING_MAGNITUDE or peak > SATURATING_FLUX
            blended = target.unsolved > BLENDED_LIGHT
            smooth = filled(virus.WAVELENGTH, flux, well_covered(flux, found.coverage))
            spectrum = Spectrum(
                f"{shot.shot_id}:{source_id}",
                virus.WAVELENGTH,
                flux,
                found.error,
                found.coverage,
                boosted_median(virus.WAVELENGTH, smooth),
                instrument=virus.NAME,
                resolving_power=virus.RESOLVING_POWER,
                frame=Frame.TOPOCENTRIC,
                barycorr=barycorr,
                ra=ra,
                dec=dec,
                mjd=shot.mjd,
                source_id=source_id,
                shot_id=shot.shot_id,
                contamination=float(sum(neighbours_light) / own_light) + target.unsolved,
                flags=Flag.SATURATED.when(bright) | Flag.BLENDED.when(blended),
            )
        separations = self._distances([star], target.fibres)[0]
        close = separations <= MATCH_RADIUS
        return Match(source_id, target.fibres[close], separations[close], coverage, spectrum)


def _roughly_near(fibres: Floats, stars: Floats, reach: float) -> Ints:
    """The fibres in the nine squares around each star's. It spares a tree of them all."""

    def square(places: Floats) -> Ints:
        x, y = np.floor(places.T / reach).astype(int) & (SQUARES - 1)  # far ones may coincide
        return np.asarray(x * SQUARES + y)

    is_near = np.zeros(SQUARES**2, bool)
    for step in product((-reach, 0, reach), repeat=2):
        is_near[square(stars + step)] = True
    placed = np.flatnonzero(np.isfinite(fibres[:, 0]))
    return np.asarray(placed[is_near[square(fibres.take(placed, axis=0))]])


def _typical_fibre_flux(flux: Floats, share: Floats) -> Floats:
    """The flux per Å that each star puts into each fibre, in the middle of the spectrum."""
    sample = flux[:, LEVEL_PIXELS]
    levels = quick_median(np.where(np.isnan(sample), 0, sample)).clip(FAINTEST_LEVEL)
    return np.asarray(levels[:, None] * share[..., MIDDLE_PIXEL])
