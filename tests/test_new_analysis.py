"""An analysis that fibrecat has never heard of, whose unit of work is a star."""

from dataclasses import dataclass

import pytest

from fibrecat.analysis.registry import ANALYSES, InBatches
from fibrecat.db.queue import Unit
from tests.surveys import write_random_table


@dataclass(frozen=True)
class Tally:
    visits: int


class Job:
    REVISION = 1

    def model_of(self, _):
        return None

    def physics(self, _):
        return "none"

    def batch_size(self, _):
        return 10

    def analyser(self, _):
        return lambda stars: [Tally(len(star.visits)) for star in stars]


@pytest.fixture
def tallied(worked, monkeypatch, in_process):
    monkeypatch.setitem(
        ANALYSES, "tally", InBatches("tally", Job(), None, "counted", unit=Unit.STAR)
    )
    with worked.database.connect() as connection:
        connection.execute("CREATE TABLE store.counted (version int, source_id int8, visits int)")
    return worked


def test_star_is_analysed_once_and_again_when_its_spectra_change(tallied, survey):
    star = survey.stars.source_id[0]
    visits = f"SELECT visits FROM store.counted WHERE source_id = {star}"
    assert "tally version 5: 48 done" in tallied.run("work").err
    assert "tally version 5: 0 done" in tallied.run("work").err
    assert tallied.value(visits) == 2

    write_random_table(tallied.folder / "t.fits", 1, source_id=[star])
    tallied.run("ingest", "spectra", "t.fits")
    assert "1 for tally" in tallied.run("release", "create", "early", status=1).err
    assert "tally version 5: 1 done" in tallied.run("work").err
    assert (tallied.value(visits), tallied.count("store.counted")) == (3, 48)

    tallied.run("withdraw", "t.fits", "--reason", "clouds")
    tallied.run("work")
    assert tallied.value(visits) == 2
