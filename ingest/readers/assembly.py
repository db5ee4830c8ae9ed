"""From what a file holds, and what the user states, to spectra in air with a known frame."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError
from fibrecat.core.spectrum import Frame, Medium, Resolution, Spectrum, quick_median
from fibrecat.core.wavelengths import vacuum_to_air
from fibrecat.ingest.readers import conventions, dates, headers
from fibrecat.ingest.readers.chips import exposure_of, may_be_a_part
from fibrecat.ingest.readers.contents import Contents, Pixels, Row
from fibrecat.ingest.readers.headers import Header
from fibrecat.ingest.readers.medium import settle_medium
from fibrecat.ingest.readers.noise import believable
from fibrecat.ingest.readers.observation import Observation
from fibrecat.ingest.readers.pixels import tidy_pixels

HIGH_RESOLVING_POWER = 15_000
PIXELS_PER_FWHM = 2.7  # typical, and the guess when no resolving power is known
NO_RV = "gets a shift and no rv, because"


@dataclass(frozen=True)
class Stated:
    """What the user says of files that do not say it themselves.

    `ra` and `dec`, in degrees, replace the position in a file of one spectrum.
    """

    resolving_power: float | None = None
    frame: Frame | None = None
    medium: Medium | None = None
    ra: float | None = None
    dec: float | None = None


class Assembler:
    """Makes the spectra of one file. `notes` collects what the user should know, once each."""

    def __init__(self, path: Path, contents: Contents, stated: Stated) -> None:
        self.path, self.contents, self.stated = path, contents, stated
        self.notes = dict.fromkeys(contents.notes)
        header = contents.header
        said = conventions.stated_medium(header) or contents.medium
        self.medium = said or conventions.pipeline_medium(header) or stated.medium
        self.custom = contents.custom or conventions.customary_medium(header)
        self.observation = Observation.of(header, is_our_format=contents.is_repacked)
        if contents.site:
            self.observation = replace(self.observation, site=contents.site)
        frame = conventions.stated_frame(header) or stated.frame or contents.customary_frame
        self.defaults: Row = {
            "instrument": headers.text(header, "INSTRUME") or "unknown",
            "resolving_power": headers.number(header, "SPEC_RES"),
            "frame": frame or conventions.customary_frame(header) or Frame.UNKNOWN,
            "mjd": self.observation.mjd,
        }
        if contents.count == 1:  # with more, the header's name and position are the field's
            self.defaults |= {"name": path.name, "object": _object(header)}
            self.defaults |= {"ra": self.observation.ra, "dec": self.observation.dec}
        self.defaults |= contents.common

    def spectrum(self, pixels: Pixels, row: Row) -> Spectrum:
        about, is_alone = self.defaults | row, self.contents.count == 1
        if is_alone and None not in (self.stated.ra, self.stated.dec):
            about |= {"ra": self.stated.ra, "dec": self.stated.dec}
        error = pixels.error
        if is_alone and "name" not in row:
            error = believable(error, pixels.flux)
        elif error is not None and not (error > 0).any():  # in a table, that marks a lost row
            raise BadInputError("has no good pixel")
        wavelength, flux, error = tidy_pixels(pixels.wavelength, pixels.flux, error)
        about |= self._resolution(wavelength, about) | _on_the_sky(about)
        about["mjd"] = dates.as_mjd(about["mjd"])
        is_part = is_alone and not self.contents.is_export and may_be_a_part(wavelength)
        if is_part and about["resolution"] is Resolution.HIGH:
            about["exposure"] = exposure_of(self.path, self.contents.header) or about.get(
                "exposure"
            )
        else:
            about["exposure"] = None
        medium = self._medium(wavelength, flux, about)
        about["barycorr"] = self._correction(about)
        if medium is None:
            about["barycorr"] = None
            unless = " unless another arm settles it," if about["exposure"] else ""
            cause = "nothing says whether its wavelengths are in air or vacuum"
            self._note(f"{NO_RV} {cause}:{unless} add --medium air or --medium vacuum")
        if medium is Medium.VACUUM:
            wavelength = vacuum_to_air(wavelength)
        return Spectrum(wavelength=wavelength, flux=flux, flux_err=error, **about)

    def _note(self, note: str) -> None:
        self.notes[note] = None

    def _resolution(self, wavelength: Floats, about: Row) -> Row:
        """The resolving power, and the analysis that suits it or, without one, the pixels."""
        power = about["resolving_power"] if (about["resolving_power"] or 0) > 0 else None
        if "resolution" in about:
            return {"resolving_power": power}
        power = power or self.stated.resolving_power
        if power and power < HIGH_RESOLVING_POWER:
            return {"resolving_power": power, "resolution": Resolution.LOW}
        every = 1 + len(wavelength) // 1000
        sampling = quick_median(
            wavelength[1::every] / (wavelength[1::every] - wavelength[:-1:every])
        )
        if power and power > 2 * sampling:
            self._note(
                f"has pixels too coarse for a resolving power of {power:g}, which is ignored"
            )
            power = None
        is_high = power is not None or sampling / PIXELS_PER_FWHM >= HIGH_RESOLVING_POWER
        return {"resolving_power": power, "resolution": Resolution("high" if is_high else "low")}

    def _medium(self, wavelength: Floats, flux: Floats, about: Row) -> Medium | None:
        if self.medium:
            return self.medium
        if about["resolution"] is Resolution.LOW:  # which is too coarse to check a custom
            return self.contents.custom if self.contents.is_repacked else self.custom
        good, frame = np.isfinite(flux), about["frame"]
        if not good.all():
            wavelength, flux = wavelength[good], flux[good]
        if frame is not Frame.UNKNOWN:
            return settle_medium(wavelength, flux, frame, self.custom)
        # There is no rv to spoil, so air stands unless the spectrum is plainly in vacuum.
        custom = self.custom or Medium.AIR
        return settle_medium(wavelength, flux, frame, custom) or custom

    def _correction(self, about: Row) -> float | None:
        """What takes the frame to the barycentre. The Sun is within 16 m/s of it."""
        if "barycorr" in about or self.contents.is_export:
            return about.get("barycorr")
        if about["frame"] in (Frame.BARYCENTRIC, Frame.HELIOCENTRIC):
            return 0.0
        if about["frame"] is Frame.UNKNOWN:
            if self.stated.frame is None:
                self._note(f"{NO_RV} its frame is unknown: if you know it, add --frame")
            return None
        seen = self.observation
        ra, dec = (seen.ra, seen.dec) if about["ra"] is None else (about["ra"], about["dec"])
        if (ra, dec, about["mjd"]) != (seen.ra, seen.dec, seen.mjd):
            doubt = seen.doubt if about["mjd"] == seen.mjd else None
            seen = Observation(ra, dec, about["mjd"], seen.site, doubt=doubt)
        elif self.stated.ra is not None:
            seen = replace(seen, doubt_of_position=None)
        velocity, doubt = seen.correction()
        if doubt:
            rows = "" if self.contents.count == 1 else "has a row that "
            self._note(f"{rows}{NO_RV} {doubt}")
        return velocity


def _on_the_sky(about: Row) -> Row:
    ra, dec = about.get("ra"), about.get("dec")
    if ra is None or dec is None or abs(dec) > 90 or abs(ra) > 360:
        return {"ra": None, "dec": None}
    return {"ra": ra % 360, "dec": dec}


def _object(header: Header) -> str | None:
    name = headers.text(header, "OBJECT")
    # ESO's pipeline overwrites OBJECT with the kind of product.
    mistaken = name is None or name == headers.text(header, "ESO PRO CATG")
    return headers.text(header, "ESO OBS TARG NAME", "TARGNAME") if mistaken else name
