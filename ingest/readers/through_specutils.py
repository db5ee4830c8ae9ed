"""Spectra through specutils: its objects, and the formats of other surveys that it knows."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fibrecat.core.errors import BadInputError, parsing
from fibrecat.core.spectrum import Frame, Medium
from fibrecat.ingest.readers import headers
from fibrecat.ingest.readers.axes import is_vacuum_unit, wavelength_axis
from fibrecat.ingest.readers.contents import Contents, Pixels, as_floats
from fibrecat.ingest.readers.conventions import axis_medium

# Its loaders for these would also take a raw frame or a catalogue for spectra.
GENERIC = {"wcs1d-fits", "tabular-fits", "iraf", "Cube"}
TELESCOPE_KEYWORDS = ("TELESCOP", "INSTRUME", "ORIGIN", "SEQNUM", "TARGET", "PFSDESIGN")


def from_other_surveys(path: Path, hdus: Any) -> Contents | None:
    """It takes seconds to import, so it is asked last, and only of files from some instrument."""
    if headers.text(hdus[0].header, *TELESCOPE_KEYWORDS) is None:
        return None
    with warnings.catch_warnings(action="ignore"):
        from astropy.io import registry
        from specutils import SpectrumList

        with path.open("rb") as stream:
            known = registry.identify_format("read", SpectrumList, str(path), stream, [stream], {})
        if not (formats := [name for name in known if name not in GENERIC]):
            return None
        spectra = [s for s in SpectrumList.read(path, format=formats[0]) if s.flux.ndim == 1]
        # Loaders also list the sky, and other reductions of the same light.
        spectra = [s for s in spectra if s.meta.get("purpose") != "sky"]
        if not spectra:
            return None
        pixels = pixels_of(spectra[0])
    # specutils 2.5 puts SDSS's spSpec files one pixel, 69 km/s, to the red.
    if (scale := wavelength_axis(hdus[0].header, len(pixels.flux))) is not None:
        is_same_axis = np.allclose(scale, pixels.wavelength, rtol=1e-3)
        pixels = replace(pixels, wavelength=scale) if is_same_axis else pixels
    notes = (f"is read as {formats[0]}, and only the first of its {len(spectra)} spectra",)
    return Contents(hdus[0].header, 1, lambda _: pixels, notes=notes if spectra[1:] else ())


def contents_of(spectrum: Any) -> Contents:
    """A specutils `Spectrum`, with what its header, axis and unit say of it."""
    if spectrum.flux.ndim != 1:
        raise BadInputError(f"has shape {spectrum.flux.shape}. Give one spectrum at a time.")
    header, axis = spectrum.meta.get("header") or {}, spectrum.spectral_axis
    said = {key.upper(): value for key, value in spectrum.meta.items() if isinstance(key, str)}
    medium = Medium.VACUUM if is_vacuum_unit(str(axis.unit)) else axis_medium(header, 1)
    with parsing("a spectrum with wavelengths"):
        pixels = pixels_of(spectrum)
    contents = Contents(headers.Merged(said, header), 1, lambda _: pixels, medium=medium)
    if not (ours := dict(spectrum.meta.get("fibrecat") or {})):
        return contents
    # What may have changed since, or was never known, is worked out afresh.
    is_settled = "barycorr" in ours or ours.get("frame") is Frame.UNKNOWN
    ours = {k: v for k, v in ours.items() if k != "resolution" and v is not Frame.UNKNOWN}
    return replace(contents, rows=lambda _: [ours], medium=Medium.AIR if is_settled else None)


def pixels_of(spectrum: Any) -> Pixels:
    """Those of a specutils `Spectrum` with one dimension."""
    from astropy.nddata import StdDevUncertainty

    flux, error = as_floats(spectrum.flux.value), None
    if spectrum.uncertainty is not None:
        with np.errstate(divide="ignore", invalid="ignore"):
            error = as_floats(spectrum.uncertainty.represent_as(StdDevUncertainty).array)
    if spectrum.mask is not None:
        flux[np.asarray(spectrum.mask, bool)] = np.nan
    return Pixels(as_floats(spectrum.wavelength.value), flux, error)
