"""Spectra in FITS images: single ones, IRAF's bands, apertures and orders, and arrays of them."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers import conventions, headers, roles
from fibrecat.ingest.readers.axes import (
    as_lengths,
    looks_like_wavelengths,
    polynomial_orders,
    wavelength_axis,
)
from fibrecat.ingest.readers.columns import combined
from fibrecat.ingest.readers.contents import Contents, Pixels, are_orders, as_floats
from fibrecat.ingest.readers.fields import Field
from fibrecat.ingest.readers.multispec import multispec_wavelengths
from fibrecat.ingest.readers.noise import bad_pixels, named_errors, unnamed_errors
from fibrecat.ingest.readers.pixels import MIN_PIXELS, check_length

MOST_PLANES = 8  # an array with more rows than this is not wavelength, flux, error and the like
ARM = re.compile(r"(?i)blue|green|red|uvb|vis|(order|chip|ccd|arm)[\W_]*\w{0,4}")


@dataclass(frozen=True)
class _Planes:
    """Arrays with a row for each order or spectrum. `wavelength` may have one for all."""

    wavelength: Any
    flux: Any
    error: Any = None
    error_name: str | None = None
    quality: Any = None
    quality_name: str = ""

    def pixels(self, rows: int | slice) -> Pixels:
        check_length(self.flux[rows].size)
        wavelength = np.broadcast_to(self.wavelength, self.flux.shape)[rows]
        flux, error = as_floats(self.flux[rows]), None
        if self.error is not None and self.error_name:
            error = named_errors(self.error_name, as_floats(self.error[rows]), flux)
        elif self.error is not None:
            error = unnamed_errors(as_floats(self.error[rows]), flux)
        if self.quality is not None:
            flux[bad_pixels(self.quality_name, as_floats(self.quality[rows]))] = np.nan
        return Pixels(as_lengths(as_floats(wavelength)), flux, error)


def from_images(hdus: Any) -> Contents | None:
    # TOPCAT keeps a description of its table where an image would be.
    images = [h for h in hdus if h.is_image and h.size and "VOTMETA" not in h.header]
    if not images:
        return None
    if len(images) > 1 and all(ARM.fullmatch(image.name) for image in images):
        return combined([arm for image in images if (arm := _from_group([image], hdus))])
    return _from_group(images, hdus)


def _from_group(images: list[Any], hdus: Any) -> Contents | None:
    """One image holds the flux, and the others what goes with it."""
    wavelengths, errors, quality, image = (
        _called(images, names)
        for names in (roles.WAVELENGTH, roles.ERROR, roles.QUALITY, roles.FLUX)
    )
    others = [other for other in images if other not in (wavelengths, errors, quality)]
    if not others:
        return None
    if image is None or others[0] is hdus[0]:
        image = others[0]
    header = headers.Merged(hdus[0].header, image.header)
    if "Fibinfo" in hdus:  # Gaia-ESO's header points at the field's centre, not at the star
        star = {key: hdus["Fibinfo"].data[key][0] for key in ("RA", "DEC", "CNAME")}
        header = headers.Merged(star, header)
    long_axes = [n for n, size in enumerate(reversed(image.shape), 1) if size > 1]
    axis = long_axes[0] if len(long_axes) == 1 else 1
    scale = _scale(image, images, wavelengths, axis, hdus)
    planes = _self_contained(image.data) if scale is None else _planes(image, scale[0])
    if planes is None:
        return None
    if errors is None:
        errors = next((other for other in others if other is not image and not other.name), None)
    planes = _with_extensions(planes, errors, quality)
    if not (contents := _counted(planes, header, is_listed=bool(scale and scale[1].name))):
        return None
    field = scale[1] if scale else Field("")
    medium = conventions.column_medium(field) or conventions.axis_medium(image.header, axis)
    frame = conventions.column_frame(field)
    return replace(contents, medium=medium, common={"frame": frame} if frame else {})


def _called(images: list[Any], names: tuple[str, ...]) -> Any:
    place = roles.find([Field(image.name) for image in images], names)
    return None if place is None else images[place]


def _scale(
    image: Any, images: list[Any], named: Any, axis: int, hdus: Any
) -> tuple[Any, Field] | None:
    """The wavelengths, and the extension that they come from, if any."""
    pixels = image.shape[-axis]
    if pixels < MIN_PIXELS:
        return None
    check_length(pixels)
    if named is not None and named.shape[-1] == pixels:
        unit = headers.text(named.header, "BUNIT") or ""
        values = as_lengths(as_floats(named.data), unit).reshape(-1, pixels)
        return values, Field(named.name, unit)
    if (orders := multispec_wavelengths(image.header, pixels)) is not None:
        return orders, Field("")
    if (orders := polynomial_orders(image.header, image.shape)) is not None:
        return orders, Field("")
    scale = wavelength_axis(image.header, pixels, axis)
    if axis > 1 and (scale is None or not looks_like_wavelengths(scale)):
        scale = wavelength_axis(image.header, pixels)
    if scale is None and image is not hdus[0] and not hdus[0].size:
        scale = wavelength_axis(hdus[0].header, pixels, axis)
    if scale is not None and looks_like_wavelengths(scale[:: 1 + pixels // 50]):
        return scale[None], Field("")
    for other in images[:MOST_PLANES]:
        if other is not image and other.shape in (image.shape, (pixels,)):
            values = other.data.reshape(-1, pixels)
            if looks_like_wavelengths(as_floats(values[len(values) // 2])):
                return values, Field("unnamed")
    is_alone = scale is not None and len(image.data.squeeze().shape) == 1
    return (scale[None], Field("")) if scale is not None and is_alone else None


def _planes(image: Any, wavelength: Any) -> _Planes | None:
    """IRAF stacks bands along the third axis, and SDSS's early files along the second."""
    data, pixels = image.data, wavelength.shape[1]
    labels = [
        headers.text(image.header, f"BANDID{n}", f"ARRAY{n}", f"ROW{n}") or ""
        for n in range(1, MOST_PLANES + 1)
    ]
    is_stacked = data.ndim == 3 and data.shape[2] == pixels and len(data) > 1
    has_rows_named = data.ndim == 2 and len(wavelength) == 1 and len(data) > 1 and all(labels[:2])
    if not (is_stacked or (has_rows_named and "APNUM2" not in image.header)):
        return _Planes(wavelength, data.reshape(-1, pixels))
    if len(data) > MOST_PLANES:
        return None
    bands = data.reshape(len(data), -1, pixels)
    # As in "sigma - background fit", or MIKE's "object spectrum" and "noise spectrum".
    words = [re.split(r"[\W_]", label)[0] for label in labels[: len(bands)]]
    flux = next((i for i, word in enumerate(words) if word.lower() == "object"), 0)
    error = roles.find([Field(word) for word in words], roles.ERROR)
    if error is None:
        return _Planes(wavelength, bands[flux])
    return _Planes(wavelength, bands[flux], bands[error], words[error])


def _self_contained(data: Any) -> _Planes | None:
    """An array whose first row, column or plane is the wavelength, and whose second is flux."""
    array = data.squeeze()
    if array.ndim > 1 and array.shape[-1] <= MOST_PLANES:
        array = np.moveaxis(array, -1, 0)
    if array.ndim not in (2, 3) or len(array) > 4 * MOST_PLANES:
        return None
    check_length(array[0].size)
    planes = array.reshape(len(array), -1, array.shape[-1])
    if not looks_like_wavelengths(as_floats(planes[0, planes.shape[1] // 2])):
        return None
    return _Planes(planes[0], planes[1], planes[2] if len(planes) > 2 else None)


def _with_extensions(planes: _Planes, errors: Any, quality: Any) -> _Planes:
    def fits(image: Any) -> bool:
        return image is not None and bool(np.prod(image.shape) == planes.flux.size)

    shape = planes.flux.shape
    if fits(quality):
        planes = replace(planes, quality=quality.data.reshape(shape), quality_name=quality.name)
    if fits(errors) and planes.error is None:
        planes = replace(planes, error=errors.data.reshape(shape), error_name=errors.name)
    return planes


def _counted(planes: _Planes, header: Any, *, is_listed: bool) -> Contents | None:
    """Rows are the orders of one spectrum, or else spectra of their own."""
    count = len(planes.flux)
    if len(planes.wavelength) not in (1, count):
        raise BadInputError(f"has {count} rows, but wavelengths for {len(planes.wavelength)}")
    if count == 1:
        return Contents(header, 1, lambda _: planes.pixels(0))
    if count < 500 and are_orders(planes.wavelength):
        return Contents(header, 1, lambda _: planes.pixels(slice(None)))
    if len(planes.wavelength) == 1 and not is_listed and "APNUM2" not in header:
        return None  # such as a long slit's frame, from which no spectrum has been extracted

    def rows(part: slice) -> list[dict[str, Any]]:
        numbers = range(part.start + 1, part.stop + 1)
        return [{"object": headers.text(header, f"APID{n}")} for n in numbers]

    return Contents(header, count, planes.pixels, rows, mapped=[planes.flux])
