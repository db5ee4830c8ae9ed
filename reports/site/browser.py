"""The candidate browser's data. They come as scripts, for a page on disk may fetch nothing.

`stars.js` has what the map, the filters and the target list need, for every star.
Each `spectra-N.js` has all the rest for PER_FILE stars, and is loaded when one is shown.
"""

import math
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from fibrecat.analysis.candidates.features import WINDOW
from fibrecat.analysis.rv.model import load_model
from fibrecat.core.flags import MEANINGS
from fibrecat.core.progress import progress_bar
from fibrecat.reports.catalogue import Catalogue, columns
from fibrecat.reports.figures.style import PALETTE
from fibrecat.reports.site import curves
from fibrecat.reports.site.packing import Columns, literal
from fibrecat.reports.site.page import ASSETS

FOLDER = "browser-data"
PER_FILE = 250
COLOURS = 32
LISTED = columns(
    """name spectrum_id x y ra dec ref_epoch pmra pmdec phot_g_mean_mag bp_rp p_metal_poor
       is_candidate is_followed_up n_spectra snr flags rv± teff logg feh± feh_is_limit c_fe
       c_fe_is_limit distance l_z energy"""
)
DETAILED = columns(
    """star spectrum_id pmra_err pmdec_err parallax± ruwe rv_variable parameter_origin teff_err
       logg_err alpha_fe± c_fe_err distance_err a_g± l_z_err energy_err eccentricity± z_max±
       neighbour neighbour_spectrum_id neighbour_feh"""
)
OF_VISITS = columns(
    """star spectrum_id name instrument is_high mjd snr rest_shift rv± teff logg feh± feh_is_limit
       p_metal_poor spectral_class flags in_rv in_parameters"""
)


def write_browser_data(catalogue: Catalogue, model: Path, site: Path) -> None:
    shutil.copytree(ASSETS / "browser", folder := site / FOLDER, copy_function=shutil.copyfile)
    models = curves.Models.of(load_model(model))
    _write_index(catalogue.sample.stars, models, folder / "stars.js")
    _write_details(catalogue, models, folder)


def _write_index(stars: pd.DataFrame, models: curves.Models, path: Path) -> None:
    ids = stars["source_id"].to_numpy(object, na_value="")
    listed = stars[LISTED].assign(source_id=[*map(str, ids)])  # JavaScript would round numbers
    index = {
        "perFile": PER_FILE,
        "wavelength": WINDOW.tolist(),
        "badLevel": curves.BAD_LEVEL,
        "basis": models.basis,
        "flags": [{"name": f.name, "bit": f.value, "meaning": m} for f, m in MEANINGS.items()],
        "palette": [to_hex(colour) for colour in colormaps[PALETTE](np.linspace(0, 1, COLOURS))],
        "gaiaRelease": next(iter(stars["gaia_release"].dropna()), "").upper(),
        "stars": Columns.of(listed).arrays,
    }
    path.write_bytes(b"const INDEX = %b;\n" % literal(index))


def _write_details(catalogue: Catalogue, models: curves.Models, folder: Path) -> None:
    sample = catalogue.sample
    visits = sample.visits.assign(rest_shift=curves.rest_shifts(sample))
    neighbours = sample.stars["neighbour_spectrum_id"].map(visits.set_index("spectrum_id")["star"])
    stars = sample.stars.assign(star=sample.stars.index, neighbour=neighbours)
    tables = {
        "stars": Columns.of(stars[DETAILED]),
        "visits": Columns.of(visits[OF_VISITS]),
        "labels": Columns.of(catalogue.labels),
        "abundances": Columns.of(catalogue.abundances),
    }
    low = Columns.of(visits.loc[~visits["is_high"], ["star", *curves.RESAMPLED_BY]])
    fluxes, labels = curves.Fluxes(catalogue.connection), curves.modelled_labels(sample)

    def write(number: int) -> int:
        own = slice(number * PER_FILE, (number + 1) * PER_FILE)
        contents = {
            "tables": {name: table.of_stars(own) for name, table in tables.items()},
            "levels": fluxes.levels(low.of_stars(own)),
            "weights": models.weights(labels[own]),
        }
        (folder / f"spectra-{number}.js").write_bytes(b"receiveFile(%b);\n" % literal(contents))
        return len(labels[own])

    # One thread works while the other waits for the server.
    with progress_bar("Stars", len(stars)) as advance, ThreadPoolExecutor(2) as threads:
        for count in threads.map(write, range(math.ceil(len(stars) / PER_FILE))):
            advance(count)
