"""A spectrum's time, place and direction, checked against each other and the horizon."""

from dataclasses import dataclass, replace

import numpy as np

from fibrecat.core.sky import unit_vectors
from fibrecat.ingest.barycentric import Site, altitude, barycentric_velocity
from fibrecat.ingest.readers import dates, headers, positions, sites
from fibrecat.ingest.readers.headers import Header

CORRECTIONS = ("ESO QC VRAD BARYCOR", "ESO DRS BERV", "ESO QC BERV", "TNG QC BERV")
CORRECTIONS_AGREE = 1.0  # km/s
ALTITUDES_AGREE = 10.0  # degrees, beyond the sky's turning during the exposure
POSITIONS_AGREE = 5.0  # degrees; a telescope points at the middle of a field
LOWEST_USUAL = 15.0  # degrees above the horizon
HOURS_OR_DEGREES = (
    "its RA may be in hours or in degrees: put [deg] or [h] in the card's comment, "
    "or give ra and dec with --objects"
)
LONGEST_EXPOSURE = 2.0  # days, in which the correction can change by 1 km/s


@dataclass(frozen=True)
class Observation:
    """`recorded_*` are what the telescope or pipeline noted.

    `doubt` is a known contradiction in its time, and `doubt_of_position` one in its direction.
    """

    ra: float | None
    dec: float | None
    mjd: float | None
    site: Site | None
    duration: float = 0.0
    recorded_altitude: float | None = None
    recorded_correction: float | None = None
    doubt: str | None = None
    doubt_of_position: str | None = None

    @classmethod
    def of(cls, header: Header, is_our_format: bool = False) -> Observation:
        """Our own format of table has its RA in degrees."""
        mjd, duration = dates.mid_exposure(header), dates.duration(header)
        airmass = headers.number(header, "AIRMASS", "ESO TEL AIRM START", "SECZ") or 0
        found = cls(
            *positions.position(header),
            mjd,
            sites.site(header),
            duration,
            float(np.degrees(np.arcsin(1 / airmass))) if 1 < airmass < 6 else None,
            headers.number(header, *CORRECTIONS),
            dates.contradiction(header, mjd) if mjd else None,
        )
        if found.ra is None or not (mjd and found.site):
            return found
        return found._checked(header, is_our_format or positions.is_in_degrees_by_custom(header))

    def _checked(self, header: Header, has_custom: bool) -> Observation:
        """Against the header's other positions, and against the usual slips in writing one."""
        others = positions.other_positions(header)
        has_witness = others or self.recorded_altitude or self.recorded_correction
        if self.ra and positions.may_be_in_hours(header):
            in_hours = replace(self, ra=self.ra * positions.DEGREES_PER_HOUR)
            if has_witness and in_hours._agrees(others) and not self._agrees(others):
                return in_hours
            is_open = not has_custom and self._agrees(others)
            if is_open and in_hours._agrees(others) and self._is_rivalled_by(in_hours):
                return replace(self, doubt_of_position=HOURS_OR_DEGREES)
        if not self._is_near(others):
            return replace(self, doubt_of_position="its header gives two different positions")
        written = headers.number(header, "RA")
        if not has_witness and written and abs(written) <= 90 and (self.dec or 0) > 0:
            is_odd = written < 0 or self._altitude() < LOWEST_USUAL
            if is_odd and self._is_rivalled_by(replace(self, ra=self.dec, dec=written)):
                return replace(self, doubt_of_position="its RA and DEC seem to be swapped")
        return self

    def _altitude(self) -> float:
        """A whole MJD names only the night, in which any star may have been high."""
        if self.ra is None or self.dec is None or self.mjd is None or self.site is None:
            return 90.0
        return 90.0 if self.mjd.is_integer() else altitude(self.ra, self.dec, self.mjd, self.site)

    def _is_near(self, others: list[tuple[float, float]]) -> bool:
        here, least = unit_vectors(self.ra or 0, self.dec or 0), np.cos(np.radians(POSITIONS_AGREE))
        return not others or any(here @ unit_vectors(*other) > least for other in others)

    def _agrees(self, others: list[tuple[float, float]]) -> bool:
        return self._is_near(others) and self.correction()[0] is not None

    def _is_rivalled_by(self, other: Observation) -> bool:
        """Whether that star was as observable, and would get another correction."""
        ours, theirs = self.correction()[0], other.correction()[0]
        if ours is None or theirs is None or other._altitude() < LOWEST_USUAL:
            return False
        return abs(ours - theirs) > CORRECTIONS_AGREE

    def correction(self) -> tuple[float | None, str | None]:
        """From the telescope to the barycentre in km/s, or else the reason why there is none."""
        if self.ra is None or self.dec is None or self.mjd is None or self.site is None:
            if self.recorded_correction is not None:
                return self.recorded_correction, None
            return None, f"it gives no {' and no '.join(self._lacking())}"
        if doubt := self.doubt or self.doubt_of_position:
            return None, doubt
        if self.duration > LONGEST_EXPOSURE:
            return None, f"it is topocentric, yet spans {self.duration:.0f} days"
        if not self.mjd.is_integer():  # which names only the night
            height = altitude(self.ra, self.dec, self.mjd, self.site)
            if height < 0:
                return None, "its position and date put the star below the horizon"
            slack = ALTITUDES_AGREE + 360 * self.duration
            if self.recorded_altitude and abs(height - self.recorded_altitude) > slack:
                return None, "its position and date do not fit its airmass"
        velocity = float(barycentric_velocity(self.ra, self.dec, self.mjd, self.site))
        recorded = self.recorded_correction
        if recorded and abs(velocity - recorded) > CORRECTIONS_AGREE:
            return None, "its position and date do not fit the correction in its header"
        return velocity, None

    def _lacking(self) -> list[str]:
        parts = {"position (RA, DEC)": self.ra, "time (MJD-OBS)": self.mjd}
        return [name for name, part in parts.items() if part is None] + [
            "observatory (OBSGEO-B, OBSGEO-L)"
        ] * (self.site is None)
