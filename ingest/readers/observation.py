"""A spectrum's time, place and direction, checked against each other and the horizon."""

from dataclasses import dataclass, replace

import numpy as np

from fibrecat.ingest.barycentric import Site, altitude, barycentric_velocity
from fibrecat.ingest.readers import dates, headers, positions, sites
from fibrecat.ingest.readers.headers import Header

CORRECTIONS = ("ESO QC VRAD BARYCOR", "ESO DRS BERV", "ESO QC BERV", "TNG QC BERV")
CORRECTIONS_AGREE = 1.0  # km/s
ALTITUDES_AGREE = 10.0  # degrees, beyond the sky's turning during the exposure
LONGEST_EXPOSURE = 2.0  # days, in which the correction can change by 1 km/s


@dataclass(frozen=True)
class Observation:
    """`recorded_*` are what the telescope or pipeline noted, and `doubt` a known contradiction."""

    ra: float | None
    dec: float | None
    mjd: float | None
    site: Site | None
    duration: float = 0.0
    recorded_altitude: float | None = None
    recorded_correction: float | None = None
    doubt: str | None = None

    @classmethod
    def of(cls, header: Header) -> "Observation":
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
        has_witness = found.recorded_altitude or found.recorded_correction
        if found.ra and has_witness and positions.may_be_in_hours(header):
            in_hours = replace(found, ra=found.ra * positions.DEGREES_PER_HOUR)
            if found.correction()[0] is None and in_hours.correction()[0] is not None:
                return in_hours
        return found

    def correction(self) -> tuple[float | None, str | None]:
        """From the telescope to the barycentre in km/s, or else the reason why there is none."""
        if self.ra is None or self.dec is None or self.mjd is None or self.site is None:
            if self.recorded_correction is not None:
                return self.recorded_correction, None
            return None, f"it gives no {' and no '.join(self._lacking())}"
        if self.doubt:
            return None, self.doubt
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
