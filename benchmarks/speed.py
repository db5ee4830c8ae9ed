"""Whole commands on one core, as ratios to other tools in the same run."""

import logging
import sys
import tempfile
from contextlib import chdir

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from benchmarks.harness import DATA, scratch, seconds
from benchmarks.inputs import write_flames_spectra, write_spectrum_table
from fibrecat.analysis.candidates.features import model_basis, rest_frame
from fibrecat.analysis.rv.model import load_model
from fibrecat.core import virus
from fibrecat.core.settings import CandidatesSettings
from fibrecat.db.spectra import load_spectra

SPECTRA = 14_000


def crosscorr_seconds(spectra):
    from PyAstronomy.pyasl import crosscorrRV

    wavelength = np.arange(3400.0, 5620.0, 2.0)
    template = np.interp(wavelength, virus.WAVELENGTH, spectra[0].flux)
    runs = [
        seconds(lambda s=s: crosscorrRV(s.wavelength, s.flux, wavelength, template, -1000, 1000, 1))
        for s in spectra[:30]
    ]
    return np.median(runs)


def neighbours_kept(features, points):
    """The share of each spectrum's ten nearest that are also its ten nearest on the map."""
    near = [KDTree(space).query(space[::5], range(2, 12))[1] for space in (features, points)]
    return np.mean([len(set(a) & set(b)) for a, b in zip(*near, strict=True)]) / 10


def low_resolution():
    from openTSNE import TSNE

    with scratch() as catalogue:
        write_spectrum_table(catalogue.folder / "warm.fits", 50, seed=1)
        write_spectrum_table(catalogue.folder / "table.fits", SPECTRA, seed=2)
        catalogue.run("fit", "warm.fits")  # Numba compiles once for each installation
        print("ingest spectra:", catalogue.run("ingest", "spectra", "table.fits"))
        rv = catalogue.run("work", "rv", "--jobs", 1)
        catalogue.run("work", "candidates", "--trial", candidates__seed=1)  # which compiles more
        candidates = catalogue.run("work", "candidates")
        rows = catalogue.table(
            """SELECT spectrum_id, shift, x, y
               FROM vac.candidates JOIN vac.radial_velocities USING (spectrum_id)"""
        )
        with catalogue.connect() as connection:
            spectra = load_spectra(connection, rows.spectrum_id.tolist())
    peer = crosscorr_seconds(spectra)
    print(f"work rv: {rv}; crosscorrRV {peer:.3f} s each; {peer * SPECTRA / rv.seconds:.0f} times")

    rest = rest_frame(spectra, rows["shift"].to_numpy(), CandidatesSettings())
    features, maps = model_basis(load_model()).project(rest), [rows[["x", "y"]].to_numpy()]
    peer = seconds(lambda: maps.append(TSNE(random_state=0).fit(features)))
    ratio = peer / candidates.cpu_seconds  # for a map uses a second thread
    print(f"work candidates: {candidates}; openTSNE {peer:.1f} s; {ratio:.1f} times")
    ours, theirs = (neighbours_kept(features, points) for points in maps)
    print(f"neighbours kept: {ours:.2f}; by openTSNE {theirs:.2f}")


def pysme_seconds():
    """A seven-parameter `solve` of 30 segments of the solar atlas, from a rough start."""
    from pysme.abund import Abund
    from pysme.atmosphere.atmosphere import AtmosphereGrid
    from pysme.linelist.linelist import LineList
    from pysme.sme import SME_Structure
    from pysme.solve import solve

    from fibrecat.analysis.star import Star
    from fibrecat.analysis.synthesis.atmospheres import read_atmospheres
    from fibrecat.analysis.synthesis.linelists import read_line_lists
    from fibrecat.analysis.uves.model import load_model as high_resolution_model

    logging.getLogger("pysme").setLevel(logging.ERROR)
    marcs = read_atmospheres(DATA / "physics/marcs_apogee_solarscaled.mod.xz")
    nodes = [n for n in marcs.nodes if 5000 <= n[0] <= 6500 and n[1] >= 3.5 and abs(n[2]) <= 0.75]
    grid = AtmosphereGrid(len(nodes), 56)
    grid.interp, grid.source = "RHOX", "marcs"
    table = np.asarray(grid)
    for i, (teff, logg, feh, _) in enumerate(nodes):
        values = vars(marcs.at(Star(teff, logg, feh, 1.0)))
        values |= {"teff": teff, "logg": logg, "monh": feh}
        values |= {"wlstd": 5000, "opflag": 1, "vturb": 1, "lonh": 1.5, "radius": 0, "height": 0}
        values |= {"tau": values["rhox"], "abund": Abund.solar()("sme", raw=True)}
        for name, value in values.items():
            table[name][i] = value

    segments = high_resolution_model().segments
    spans = [segments.wavelength[part][[0, -1]] for part in segments.slices()]
    spans = [span for span in spans if span[1] - span[0] < 15][::4][:30]
    lines = read_line_lists([DATA / "physics/ges_atomic_4200-9200.turbospectrum.txt.xz"])
    near = np.any([lines.wlcent.between(a - 1, b + 1) for a, b in spans], axis=0)
    atlas = np.loadtxt(DATA / "uves/ispec/ATLAS.Sun_47000.txt.gz", skiprows=1)[::2] * [10, 1, 1]
    pieces = [atlas[(atlas[:, 0] > a) & (atlas[:, 0] < b)] for a, b in spans]

    sme = SME_Structure()
    sme.teff, sme.logg, sme.vmic, sme.vmac, sme.vsini = 5600, 4.2, 1.2, 0, 4
    sme.abund = Abund(-0.1, "grevesse2007")
    sme.linelist = LineList(lines[near].reset_index(drop=True))
    sme.wave, sme.spec = [p[:, 0] for p in pieces], [p[:, 1] for p in pieces]
    sme.uncs = [np.full(len(p), 0.01) for p in pieces]
    sme.iptype, sme.ipres, sme.cscale_flag, sme.vrad_flag = "gauss", 47_000, "none", "none"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        with open("marcs.sav", "wb") as file:
            grid.save(file)
        sme.atmo.source, sme.atmo.method, sme.atmo.geom = f"{folder}/marcs.sav", "grid", "PP"
        sme.atmo.depth = sme.atmo.interp = "RHOX"
        free = ["teff", "logg", "monh", "vsini", "vmic", "abund Mg", "abund Ca"]
        return seconds(lambda: solve(sme, free))


def high_resolution(count=200):
    with scratch() as catalogue:
        write_flames_spectra(catalogue.folder / "uves", count)
        print("ingest uves:", catalogue.run("ingest", "uves", "uves", "--jobs", 1))
        catalogue.run("fit", "uves/0.fits")
        ours = catalogue.run("work", "uves", "--jobs", 1)
    peer = pysme_seconds()
    ratio = peer * count / ours.seconds
    print(f"work uves: {ours} for {count}; PySME {peer:.0f} s each; {ratio:.0f} times")


def two_workers(count=500):
    with scratch() as catalogue:
        write_flames_spectra(catalogue.folder / "uves", count)
        catalogue.run("ingest", "uves", "uves")
        # Another starting value makes another version, and so the same work again.
        one = catalogue.run("work", "uves", "--jobs=1", uves__start__vsini=2.01)
        two = catalogue.run("work", "uves", "--jobs=2", uves__start__vsini=2.02)
    print(f"one worker: {one}; two: {two}; {one.seconds / two.seconds:.2f} times")


def exports(catalogue, release):
    """Against pandas, for the same tables."""
    from sqlalchemy import create_engine

    from fibrecat.db.glossary import RELATIONS

    engine = create_engine("postgresql+psycopg://", creator=catalogue.connect)
    names = [name for name, about in RELATIONS.items() if about.key and "labels" not in name]
    for kind in ("parquet", "csv"):
        ours = catalogue.run("release", "export", release, "--out", kind, "--format", kind)

        def with_pandas(kind=kind):
            for name in names:
                table = pd.read_sql(f"SELECT * FROM {release}.{name}", engine)
                table = table.astype(dict.fromkeys({"settings", "libraries"} & set(table), str))
                getattr(table, f"to_{kind}")(catalogue.folder / f"pandas.{kind}")

        peer = seconds(with_pandas)
        print(f"export {kind}: {ours}; pandas {peer:.1f} s; {peer / ours.seconds:.1f} times")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("low_resolution", "high_resolution", "two_workers"):
        globals()[part]()
