"""Cubes made from a shot's fibres, with the arithmetic of HETDEX's earlier writer."""

import h5py
import numpy as np
from astropy.io import fits
from astropy.wcs import WCS
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import Delaunay

from fibrecat.core import virus
from fibrecat.core.sky import ARCSEC, east_and_north, unit_vectors
from fibrecat.ingest.hetdex.profile import REFRACTION
from tests.surveys import FIELD

SPAXEL_OVER_FIBRE = 0.25 / (np.pi * 0.75**2)


def write_cube(shot, path):
    """The middle IFU, interpolated onto rotated spaxels with refraction taken out."""
    with h5py.File(shot) as file:
        fibres, header = file["Data/Fibers"][1344:2688], file["Shot"][0]
    wcs = WCS(naxis=2)
    wcs.wcs.ctype, wcs.wcs.crval = ["RA---TAN", "DEC--TAN"], [FIELD.ra, FIELD.dec]
    wcs.wcs.crpix, wcs.wcs.pc = [52.5, 52.5], [[0.96, 0.28], [-0.28, 0.96]]
    wcs.wcs.cdelt = np.array([-1, 1]) * 52 / 103 / 3600
    axes = np.array(east_and_north(FIELD.ra, FIELD.dec)).T / ARCSEC
    spaxels = unit_vectors(*wcs.pixel_to_world_values(*np.indices((104, 104))[::-1])) @ axes
    places, planes = Delaunay(unit_vectors(fibres["ra"], fibres["dec"]) @ axes), []
    for band in np.split(np.arange(1036), 14):
        values = np.stack([fibres["calfib"][:, band], fibres["calfibe"][:, band] ** 2], axis=1)
        shifted = spaxels + np.array([0, REFRACTION(virus.WAVELENGTH[band].mean())])
        planes.append(np.float32(LinearNDInterpolator(places, values, 0)(shifted)))
    flux, variance = np.concatenate(planes, axis=-1).transpose(2, 3, 0, 1)
    cards = wcs.to_header()
    cards.update(CDELT1=-0.5 / 3600, CDELT2=0.5 / 3600, CTYPE3="WAVE", CUNIT3="m", CRVAL3=3470)
    cards.update(SHOTID=header["shotid"], RA=FIELD.ra, DEC=FIELD.dec, PA=header["pa"])
    cards.update(MJD1=header["mjd"], MJD2=0, FWHM=header["fwhm_virus"])
    hdus = [
        fits.ImageHDU(flux * SPAXEL_OVER_FIBRE, cards, name="DATA"),
        fits.ImageHDU(np.sqrt(variance) * SPAXEL_OVER_FIBRE, cards, name="ERROR"),
        fits.CompImageHDU(np.zeros(flux.shape, "i2"), cards, name="MASK"),
    ]
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(path)
    return path
