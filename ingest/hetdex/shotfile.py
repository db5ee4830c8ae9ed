"""HETDEX's HDF5 shot files. They are gigabytes, so only the index and chosen rows are read."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from fibrecat.core import virus
from fibrecat.core.arrays import Ints, Mask
from fibrecat.core.errors import BadInputError, parsing
from fibrecat.core.settings import HetdexSettings
from fibrecat.core.sky import unit_vectors
from fibrecat.ingest.hetdex.corrections import Corrections, corrections_for, release_in
from fibrecat.ingest.hetdex.shot import Light, Shot, mean_of_exposures

MAX_FIBRES = 1_000_000
BIN_ANGSTROM = 2.0
ROWS_AT_A_TIME = 128  # which stay in the processor's cache
IGNORED_MASK_BITS = 2048  # BADCAL marks calibration residuals that are negligible for stars
NO_MASK = "mask table (set hetdex.masks to the folder of the files mSHOT.h5)"
FULL_FRAME_SKY = ("calfib_ffsky", "spec_fullsky_sub")


def mask_file(path: Path, settings: HetdexSettings) -> Path | None:
    """A shot's mask: in the folder that is set, beside the shot, or where HETDEX keeps it.

    That is hdrN/reduction/mask/current of the newest release, whichever the shot is from.
    """
    if path.suffix.lower() not in (".h5", ".hdf5"):
        return None
    places = dict.fromkeys([path.absolute(), path.resolve()])  # shots are often links
    folders = [settings.masks] if settings.masks else []
    folders += [place.parent for place in places]
    for reduction in (place.parent.parent for place in places):
        releases = sorted(reduction.parent.parent.glob("[hp]dr[0-9]*"), key=_age)
        folders += [folder / "reduction/mask/current" for folder in releases]
        folders += [reduction / "mask/current", reduction / "mask"]
    names = dict.fromkeys(f"m{place.name}" for place in places)
    return next((f / name for f in folders for name in names if (f / name).is_file()), None)


def _age(release: Path) -> list[int]:
    return [-int(number) for number in re.findall(r"\d+", release.name)]


@contextmanager
def open_shot_file(path: Path, settings: HetdexSettings) -> Iterator[Shot]:
    with ExitStack() as stack:

        def opened(file: Path) -> Any:
            # Without a chunk cache, HDF5 reads single rows and not the chunks around them.
            return stack.enter_context(h5py.File(file, "r", rdcc_nbytes=0, locking=False))

        with parsing("a HETDEX shot file"):
            file = opened(path)
            if "Shot" not in file or "Data/Fibers" not in file:
                raise BadInputError("has no tables /Shot and /Data/Fibers. Is it a shot file?")
            masks = file.get("CalfibDQ")
            if mask := mask_file(path, settings):
                with parsing(f"a shot with its mask {mask}"):
                    if (masks := opened(mask).get("CalfibDQ")) is None:
                        raise BadInputError(f"has a mask, {mask}, without the table /CalfibDQ")
            shot = _describe(path, file, masks, settings)
        yield shot


def _describe(path: Path, file: Any, masks: Any, settings: HetdexSettings) -> Shot:
    fibres, header = file["Data/Fibers"], file["Shot"][0]
    table = file.get("Data/FiberIndex", fibres)
    if len(fibres) > MAX_FIBRES:
        raise BadInputError(f"has more than the limit of {MAX_FIBRES} fibres")
    if len(table) != len(fibres) or (masks is not None and len(masks) != len(fibres)):
        raise BadInputError("has a fibre index or mask table of another length than its fibres")
    index = table.fields(["multiframe", "ra", "dec"])[:]
    columns = fibres.dtype.names
    flux_column = "calfib"
    if settings.sky == "fullframe":
        flux_column = next((name for name in FULL_FRAME_SKY if name in columns), FULL_FRAME_SKY[0])
    for name in (flux_column, "calfibe"):
        if name not in columns or fibres.dtype[name].shape != virus.WAVELENGTH.shape:
            raise BadInputError(f"has no column {name} of 1036 pixels")

    def recorded(*names: str) -> float | None:
        found = (mean_of_exposures(header[n]) for n in names if n in header.dtype.names)
        return next(found, None)

    if (mjd := recorded("mjd")) is None:
        raise BadInputError("records no date for any exposure")
    by_layout = "hdr2.1" if FULL_FRAME_SKY[1] in columns else None
    release = (settings.data_release or by_layout or release_in(path) or "unknown").lower()
    corrections = corrections_for(release, int(header["shotid"]), settings.wd_correction)
    # multi_<spectrograph>_<slot>_<ifu>_<amplifier>, in runs of 112 rows
    starts = np.flatnonzero(np.r_[True, index["multiframe"][1:] != index["multiframe"][:-1]])
    run_slots = [frame[10:13].decode() for frame in index["multiframe"][starts]]
    slots, run_ifu = np.unique(run_slots, return_inverse=True)
    ra = np.where(np.abs(index["dec"]) <= 90, index["ra"], np.nan)
    return Shot(
        shot_id=int(header["shotid"]),
        ra=float(header["ra"]),
        dec=float(header["dec"]),
        position_angle=float(header["pa"]),
        mjd=mjd,
        seeing=recorded("fwhm_virus", "fwhm_moffat"),
        throughput=recorded("response_4540"),
        data_release=release,
        vectors=unit_vectors(ra, index["dec"]),
        ifu=np.repeat(run_ifu, np.diff(starts, append=len(index))),
        ifu_names=slots.tolist(),
        read=lambda rows: _read(fibres, masks, flux_column, corrections, rows),
        names=lambda rows: _rows(table, rows)["fiber_id"].astype(str).tolist(),
        corrections=corrections.applied + (() if masks is None else ("mask table",)),
        missing_corrections=corrections.missing + ((NO_MASK,) if masks is None else ()),
    )


def _rows(table: Any, rows: Ints) -> Any:
    """Whole, ascending rows. A selection of points that needs no conversion is HDF5's fast path."""
    values = np.empty(len(rows), table.dtype)
    if len(rows):
        with parsing("a HETDEX shot file"):
            space = table.id.get_space()
            space.select_elements(rows[:, None])
            stored = table.id.get_type()
            is_same = stored.get_size() == values.itemsize and not values.dtype.hasobject
            memory = h5py.h5s.create_simple(values.shape)
            table.id.read(memory, space, values, stored if is_same else None)
    return values


def _read(fibres: Any, masks: Any, column: str, corrections: Corrections, rows: Ints) -> Light:
    kinds = (np.result_type(fibres.dtype[name].base, np.float32) for name in (column, "calfibe"))
    flux, ivar = (np.empty((len(rows), len(virus.WAVELENGTH)), kind) for kind in kinds)
    scale = np.float32(corrections.factor / BIN_ANGSTROM)
    for start in range(0, len(rows), ROWS_AT_A_TIME):
        part = slice(start, start + ROWS_AT_A_TIME)
        values = _rows(fibres, rows[part])
        light, error = values[column].copy(), values["calfibe"].copy()
        good = (error > 1e-8) & (error < 1e18) & (light != 0) & (np.abs(light) < 1e18)
        if masks is not None:
            good &= _rows(masks, rows[part])["calfib_dq"] & ~IGNORED_MASK_BITS == 0
        elif "fiber_to_fiber" in values.dtype.names:
            good[~(np.median(values["fiber_to_fiber"], axis=1) > 0.5)] = False
        if "flag" in values.dtype.names:
            good[values["flag"] == 0] = False
        if corrections.noisy_edges:
            error[_at_edge(values)] *= 1.07
        sigma = np.where(good, error * scale, np.inf)
        flux[part], ivar[part] = np.where(good, light * scale, 0), 1 / (sigma * sigma)
    return Light(flux, ivar)


def _at_edge(values: Any) -> Mask:
    if {"amp", "fibnum"} <= set(values.dtype.names):
        amplifier, number = values["amp"], values["fibnum"]
    elif "fiber_id" not in values.dtype.names:
        raise BadInputError("has no columns amp and fibnum, which its release's corrections need")
    else:  # a fibre's id ends in both, as in ..._LL_001
        with parsing("a HETDEX shot file"):
            ends = np.array([name.split(b"_")[-2:] for name in values["fiber_id"]])
            amplifier, number = ends[:, 0], ends[:, 1].astype(int)
    return np.asarray(np.where(np.isin(amplifier, [b"LL", b"RU"]), number <= 12, number >= 101))
