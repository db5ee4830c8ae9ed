"""Real input, through the installed command, into an exported release."""

import numpy as np
import pandas as pd
from astropy.table import Table

from fibrecat.analysis.statistics import scatter
from tests.harness import make_shots

BENCHMARKS = {"alfCenA-2": "alfCenA", "Procyon": "Procyon", "delEri": "delEri"}


def test_real_input_reaches_an_exported_release(data, private):
    # A user's own modules of these names must not get in the way, in child processes either.
    for name in ("analysis", "db", "core"):
        (private.folder / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    gaia = data / "gaia/gaia_dr3_pleiades.fits"
    shots = make_shots(
        private.folder / "shots", f"--gaia {gaia} --centre 57.05 23.8 --ifus 30 --visits 2"
    )
    uves = [data / f"uves/uves_phase3/{name}_UVES_phase3.fits" for name in BENCHMARKS]
    private.call("ingest", "gaia", gaia)
    private.call("ingest", "hetdex", shots, "--offline")
    private.call("ingest", "spectra", *data.glob("lowres/*_spectra.fits.gz"))
    private.call("ingest", "uves", *uves)
    private.call("work")
    private.call("release", "create", "real")
    private.call("release", "export", "real", "--out", "out", "--format", "fits,csv")
    stars = Table.read(private.folder / "out/stars.fits")
    ids = {"source_id": "Int64", "shot_id": "Int64"}
    fits = pd.read_csv(private.folder / "out/radial_velocities.csv", dtype=ids)
    parameters = pd.read_csv(private.folder / "out/uves_parameters.csv", dtype=ids)

    truth = pd.read_csv(shots / "truth.csv").query("coverage > 0.1")
    assert len(truth) > 50
    assert set(truth.source_id) <= set(stars["source_id"].tolist())
    pairs = fits[fits["flags"] == 0].merge(
        truth, on=["shot_id", "source_id"], suffixes=("", "_true")
    )
    assert len(pairs) > 20
    assert abs((pairs.rv - pairs.rv_true).median()) < 6
    assert (abs(pairs.rv - pairs.rv_true) < 5 * pairs.rv_err).all()

    labels = pd.read_csv(data / "lowres/lamost_labels.csv")
    lamost = fits.merge(labels, on="name", suffixes=("", "_true")).dropna(subset="rv_true")
    lamost = lamost[(lamost.snr > 15) & lamost.subclass.str[0].isin(list("FGK"))]
    assert len(lamost) > 200
    assert abs((lamost.rv - lamost.rv_true).median()) < 6
    assert scatter(lamost.rv - lamost.rv_true) < 7

    m3 = fits[fits.shot_id.isna() & ~fits.name.isin(labels.name)]
    assert len(m3) == 206
    assert (m3["flags"] == 0).sum() >= 60
    assert -170 < m3.rv.median() < -125
    assert -1.85 < m3.feh.median() < -1.2

    manifest = pd.read_csv(data / "uves/manifest.csv").groupby("star").first()
    for name, star in BENCHMARKS.items():
        (row,) = parameters[parameters.name.str.startswith(name)].itertuples()
        expected = manifest.loc[star, ["v3_teff", "v3_logg", "v3_fe_h"]].to_numpy(float)
        assert (np.abs([row.teff, row.logg, row.feh] - expected) < [150, 0.2, 0.12]).all()
        assert row.flags == 0
