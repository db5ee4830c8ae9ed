"""What the first release stored opens whole, and what it got wrong is mended."""

import shutil
import threading
from contextlib import closing

import numpy as np
import pytest

from fibrecat import FibrecatError
from fibrecat.db import sessions
from tests.released import Released
from tests.surveys import compress, gaia_rows, write_image, write_random_table
from tests.test_shots import add_columns

COLUMNS = """SELECT table_schema || '.' || table_name,
                    string_agg(quote_ident(column_name), ', ' ORDER BY ordinal_position)
             FROM information_schema.columns WHERE table_schema IN ('vac', 'dr1') GROUP BY 1"""
# These follow from the rest, by rules that have changed: one field sets no zero point.
DERIVED = {"vac.zero_points", "vac.stars", "vac.flag_names"}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return Released.unpacked_in(tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def old(server, survey, released):
    catalogue, folder = server.catalogue(None), survey.folder
    released.run(
        catalogue,
        ["ingest", "gaia", folder / "gaia.csv"],
        ["ingest", "hetdex", *survey.shots, "--offline", "-j1"],
        ["ingest", "uves", folder / "uves", "-j1"],
        *(
            ["ingest", "labels", folder / f"{n}.csv", "--survey", n]
            for n in ("labels", "benchmarks")
        ),
        "work -j1",
        "release create dr1",
        "release export dr1 --out export --spectra",
        "db backup old.dump",
        f"db grant {catalogue.name}",
    )
    return catalogue


def rows(catalogue, columns):
    with catalogue.database.connect_as_is() as connection:
        return {
            relation: sorted(connection.execute(f"SELECT ({names})::text FROM {relation}"))
            for relation, names in columns.items()
        }


@pytest.mark.parametrize("stored_as", ["catalogue", "backup"])
def test_every_row_pixel_and_release_is_unchanged_and_nothing_doubles(
    old, server, survey, stored_as
):
    with old.database.connect_as_is() as connection:
        columns = {k: v for k, v in connection.execute(COLUMNS) if k not in DERIVED}
    before = rows(old, columns)
    if stored_as == "catalogue":
        new = server.catalogue(old)
        assert "fibrecat db upgrade" in new.run("status", status=1).err
        new.run("db", "upgrade")
    else:
        new = server.catalogue(None)
        new.run("db", "restore", old.folder / "old.dump")
    assert len(before["vac.spectrum_data"]) == len(before["dr1.spectrum_data"]) == 98
    for relation, found in rows(new, columns).items():
        assert found == before[relation], relation
    assert new.count("vac.zero_points WHERE zero_point IS NOT NULL") == 0

    survey.ingest(new)
    assert new.count("store.spectra WHERE resolution = 'high'") == 2
    new.run("ingest", "spectra", *old.folder.glob("export/spectra_*.fits"), "-j1")
    assert [new.count(f"vac.{name}") for name in ("spectra", "labels", "stars")] == [98, 38, 48]


def test_old_release_exports_reports_and_stands_beside_a_new_one(old, server, in_process):
    (new := server.catalogue(old)).run("db", "upgrade")
    new.run("release", "verify", old.folder / "export")
    new.run("release", "export", "dr1", "--out", "again", "--spectra")
    assert (new.folder / "again/stars.csv").read_text() == (
        old.folder / "export/stars.csv"
    ).read_text()
    assert str(old.folder.parent) not in (new.folder / "again/inputs.csv").read_text()
    new.run("report", "dr1", "--out", "site")
    assert (new.folder / "site/tsne.png").exists()
    with new.open() as catalogue:
        stored = catalogue.fit(1, release="dr1")
    assert stored.teff == new.value("SELECT teff::float8 FROM dr1.radial_velocities LIMIT 1")
    with pytest.raises(FibrecatError, match="another revision"):
        stored.plot()
    assert "now current, in place of version 1" in new.run("work").err
    new.run("release", "create", "dr2")
    assert "radial_velocities" in new.run("release", "diff", "dr1", "dr2").out


def test_open_transaction_in_a_notebook_does_not_block_the_upgrade(old, server, monkeypatch):
    monkeypatch.setattr(sessions, "GRACE_S", 0.1)
    new = server.catalogue(old)
    with closing(new.database.connect_as_is()) as notebook:
        notebook.execute("SET application_name = jupyter; BEGIN; SELECT count(*) FROM vac.stars")
        (rescue := threading.Timer(60, notebook.close)).start()
        assert "which was holding up the upgrade" in new.run("db", "upgrade").err
        rescue.cancel()


def test_upgrade_mends_the_damage_that_a_catalogue_holds(server, released, survey, sun):
    catalogue = server.catalogue(None)
    folder, gaia = catalogue.folder, gaia_rows(3)
    gaia.to_csv(folder / "g.csv", index=False)
    gaia[["ra", "dec"]].assign(teff=5000).to_csv(folder / "l.csv", index=False)
    table = folder / "t.fits"
    write_random_table(table, 2, ra=gaia.ra[1:], dec=gaia.dec[1:])
    write_image(folder / "night/a.fits", sun, RA=10.0, DEC=0.0)
    for reduction in ("hdr4", "hdr2.1"):
        (folder / reduction).mkdir()
        shutil.copy(survey.shots[0], folder / reduction)
    add_columns(
        folder / "hdr4" / survey.shots[0].name,
        amp=lambda fibres: np.full(len(fibres), b"LL"),
        fibnum=lambda fibres: np.ones(len(fibres), int),
    )
    released.run(
        catalogue,
        "ingest gaia g.csv",
        ["ingest", "gaia", survey.folder / "gaia.csv"],
        "ingest spectra t.fits",
        "ingest uves night --medium vacuum --frame helio",
        "work uves",
        "ingest labels l.csv --survey GBS",
        "ingest labels l.csv --survey gbs",
        "ingest hetdex hdr4 --offline -j1",
        "ingest hetdex hdr2.1 --offline -j1",
    )
    compress(table)
    mended = gaia.assign(ra=gaia.ra[[0, 2, 1]].to_numpy(), parallax=5.0)
    mended.to_csv(folder / "g.csv", index=False)
    released.run(catalogue, "ingest spectra t.fits.gz", "ingest gaia g.csv", "ingest uves night")

    def seen():
        with catalogue.database.connect_as_is() as connection:
            return connection.execute(
                """SELECT (SELECT array_agg(source_id ORDER BY name) FROM vac.spectra
                           WHERE starts_with(name, 's0')),
                          (SELECT frame || ' ' || round(wavelength[1]) FROM vac.spectrum_data
                           JOIN vac.spectra USING (spectrum_id) WHERE resolution = 'high'),
                          (SELECT count(*) FROM vac.labels),
                          (SELECT data_release FROM vac.shots)"""
            ).fetchone()

    first, (links, *others) = sun.wavelength[0], seen()
    assert (len(links), others) == (4, [f"unknown {first:.0f}", 6, "hdr2.1"])
    catalogue.run("db", "upgrade")
    assert seen() == (right := ([103, 102], f"heliocentric {first / 1.00028:.0f}", 3, "hdr4"))
    assert catalogue.value("SELECT logg_plx FROM vac.uves_parameters") < 4.2  # 4.44 before mending
    catalogue.run("ingest", "uves", "night")
    catalogue.run("ingest", "spectra", "t.fits.gz")
    catalogue.run("ingest", "hetdex", "hdr2.1", "--offline", "-j1")
    assert seen() == right
