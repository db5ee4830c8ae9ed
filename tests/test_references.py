"""Star names, isochrones and HETDEX's flux correction."""

import numpy as np
import pytest

from fibrecat.core import virus
from fibrecat.core.errors import BadInputError
from fibrecat.ingest.hetdex.corrections import read_wd_correction
from fibrecat.ingest.readers.references import read_isochrones


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.txt").write_text(text)
        return tmp_path / "table.txt"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "# PARSEC\n#  Z\tlog(age/yr)\tlogTe  logG\n\t0.02\t9\t4\t4.2\n\t0.02\t9.6\t3.7\t3\n",
        "# Zini logAge logTe logg\n0.02 9 4 4.2\n# Zini logAge logTe logg\n0.02 9.6 3.7 3\n#end\n",
        "Zini;logAge;logTe;logg\n0,02;9;4;4,2\n0,02;9,6;3,7;3\n",
    ],
)
def test_isochrones_of_each_age_are_kept_apart(saved, text):
    young, old = read_isochrones(saved(text))
    assert young.to_numpy().tolist() == [[10_000, 4.2]]
    assert old.to_numpy()[0] == pytest.approx([5012, 3], abs=0.2)


def test_flux_correction_may_run_from_red_to_blue(saved):
    curve = read_wd_correction(saved("Wavelength,correction\n5540,1.1\n3470,0.9\n"))
    assert curve == pytest.approx(np.linspace(0.9, 1.1, len(virus.WAVELENGTH)))


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_isochrones, "logTe logg\n5772 4.44\n", "has no row with the logTe"),
        (read_wd_correction, "347 0.9\n554 1.1\n", "does not cover"),
        (read_wd_correction, "3470 90\n5540 110\n", "not near 1"),
    ],
)
def test_table_that_would_mislead_is_refused_by_name(saved, read, text, cause):
    with pytest.raises(BadInputError, match=f"table.txt: .*{cause}"):
        read(saved(text))
