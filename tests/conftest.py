"""A real PostgreSQL server for the whole run, and a fresh database in it for each test."""

import importlib.util
import lzma
import os
import secrets

import pytest
from hypothesis import HealthCheck, settings
from psycopg.conninfo import make_conninfo

import fibrecat
from fibrecat.core.parallel import Pool
from fibrecat.core.threads import ONE_THREAD

os.environ.update(ONE_THREAD)

from fibrecat.db.connection import Database
from fibrecat.db.embedded import EmbeddedServer
from tests.disturbance import Undisturbed
from tests.harness import DATA, Catalogue, require
from tests.surveys import simulate_survey

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_itemcollected(item):
    if "physics" in item.fixturenames:
        item.add_marker("synthesis")


class Server:
    def __init__(self, url, folders):
        self.url, self.folders, self.made = url, folders, []
        self.empty = self.catalogue(None)
        self.empty.database.connect().close()

    def _execute(self, command):
        with Database(self.url, None).connect_as_is() as connection:
            connection.execute(command)

    def catalogue(self, template):
        """A copy of `template`, or a database with no schema."""
        name = f"test_{secrets.token_hex(6)}"
        self._execute(
            f"CREATE DATABASE {name} TEMPLATE {template.name if template else 'template0'}"
        )
        self.made.append(name)
        return Catalogue(self.folders.mktemp("work"), make_conninfo(self.url, dbname=name), name)

    def drop_all(self):
        for name in self.made:
            self._execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The embedded server, or the one at TEST_DB_URL, whose user must be a superuser."""
    if url := os.environ.get("TEST_DB_URL"):
        yield (shared := Server(url, tmp_path_factory))
        shared.drop_all()
        return
    embedded = EmbeddedServer(tmp_path_factory.mktemp("server"))
    yield Server(embedded.start(), tmp_path_factory)
    embedded.stop()


@pytest.fixture
def catalogue(server):
    return server.catalogue(server.empty)


@pytest.fixture
def in_process(monkeypatch):
    """Workers run in the test's own process, which saves starting Python for each analysis."""
    monkeypatch.setattr(Pool, "on_every_core", lambda _, function, *__: function(0))


@pytest.fixture
def private(tmp_path):
    """A catalogue with an embedded server of its own, which a test may kill."""
    yield Catalogue(tmp_path, None, "postgres")
    EmbeddedServer(tmp_path).stop()


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    return simulate_survey(tmp_path_factory.mktemp("survey"))


@pytest.fixture(scope="session")
def sun(survey):
    """A simulated high-resolution spectrum of a solar twin."""
    return fibrecat.read(survey.folder / "uves/=Sun twin.fits")[0]


@pytest.fixture(scope="session")
def _worked(server, survey):
    catalogue = server.catalogue(server.empty)
    survey.ingest(catalogue)
    catalogue.run("work", "--jobs", 1)
    catalogue.run("release", "create", "dr1", "--title", "Ångström <b>", "--authors", "The survey")
    return catalogue


@pytest.fixture
def worked(server, _worked):
    """The simulated survey, analysed and released as dr1."""
    return server.catalogue(_worked)


@pytest.fixture(scope="session")
def undisturbed(server):
    return Undisturbed.run_in(server.catalogue(server.empty))


@pytest.fixture(scope="session")
def physics(data):
    require(importlib.util.find_spec("pysme"), "the synthesis extra")
    return data / "physics"


@pytest.fixture(scope="session")
def iron_lines(physics, tmp_path_factory):
    """A list of only the strongest iron lines, from which models are quick to build."""
    with lzma.open(physics / "ges_v5_hfs_iso.moog.txt.xz", "rt") as file:
        title, *rows = file
    iron = [row for row in rows if row[10:20].strip() == "26.00000"]
    strong = [row for row in iron if 5300 < float(row[:10]) < 5700 and float(row[60:]) > 90]
    (path := tmp_path_factory.mktemp("lines") / "iron.txt").write_text("".join([title, *strong]))
    return path


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        assert not os.environ.get("CI"), f"CI must have the real data in {DATA}"
        pytest.skip(f"needs the real data in {DATA}")
    return DATA
