"""The candidate browser's files. Data come as scripts, for a page on disk may fetch nothing."""

import base64
import json
import shutil
from importlib.resources import as_file, files
from pathlib import Path

import numpy as np
import pandas as pd

from fibrecat.analysis.candidates.features import WINDOW, model_spectra, rest_frame
from fibrecat.analysis.rv.model import load_model
from fibrecat.core.checksums import file_checksum
from fibrecat.core.flags import Flag
from fibrecat.core.progress import progress_bar
from fibrecat.core.settings import CandidatesSettings
from fibrecat.db.releases import Release
from fibrecat.db.spectra import load_spectra
from fibrecat.reports.catalogue import Catalogue
from fibrecat.reports.site.page import ASSETS, TEMPLATES

MOST_POINTS = 150_000
PER_FILE = 250
LEVELS_PER_UNIT = 110  # normalised flux is kept in one byte, where 255 marks a bad pixel
DECIMALS = {"x": 3, "y": 3, "p_metal_poor": 4, "snr": 1, "rv": 1, "teff": 0, "logg": 2, "feh": 2}
DECIMALS |= {"neighbour_feh": 2, "phot_g_mean_mag": 3, "ra": 8, "dec": 8, "pmra": 3, "pmdec": 3}


def write_browser(
    catalogue: Catalogue, mapped: pd.DataFrame, release: Release, model_path: Path, folder: Path
) -> None:
    data = folder / "browser-data"
    data.mkdir()
    with as_file(files("plotly") / "package_data" / "plotly.min.js") as library:
        shutil.copy(library, data)
    shutil.copy(ASSETS / "browser.js", data)
    shown = [*DECIMALS, "name", "ref_epoch", "flags", "is_candidate", "feh_is_limit"]
    table = mapped.round(DECIMALS).reindex(columns=shown)
    table["source_id"] = mapped["source_id"].astype("string")  # JavaScript would round numbers
    places = pd.Index(mapped["spectrum_id"])
    table["neighbour"] = places.get_indexer(pd.Index(mapped["neighbour_spectrum_id"]))
    about = {
        "wavelength": WINDOW.tolist(),
        "perFile": PER_FILE,
        "levelsPerUnit": LEVELS_PER_UNIT,
        "flags": {flag.name: flag.value for flag in Flag},
    }
    columns = ",".join(
        f'"{name}":{values.to_json(orient="values")}' for name, values in table.items()
    )
    (data / "stars.js").write_text(
        f"const ABOUT = {json.dumps(about)};\nconst STARS = {{{columns}}};\n"
    )

    model = load_model(model_path)
    with progress_bar("Spectra", len(mapped)) as advance:
        for number, start in enumerate(range(0, len(mapped), PER_FILE)):
            part = mapped.iloc[start : start + PER_FILE]
            spectra = load_spectra(catalogue.connection, part["spectrum_id"].tolist())
            rest = rest_frame(spectra, part["shift"].to_numpy(), CandidatesSettings())
            fitted = model_spectra(model, part)
            levels = (np.stack([rest.flux, fitted], axis=1) * LEVELS_PER_UNIT).round().clip(0, 254)
            levels[:, 0][rest.weight == 0] = 255
            packed = base64.b64encode(levels.astype(np.uint8).tobytes()).decode()
            (data / f"spectra-{number}.js").write_text(f'receiveSpectra({number}, "{packed}");\n')
            advance(len(part))
    same_model = file_checksum(model_path) in set(catalogue.versions["model_checksum"])
    html = TEMPLATES.get_template("browser.html").render(title=release.title, same_model=same_model)
    (folder / "browser.html").write_text(html, encoding="utf-8")
