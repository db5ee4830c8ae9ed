"""Input past a stated limit is refused. Limits are lowered here, to keep the files small."""

import gzip

import pytest
from astropy.table import Table

from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers import delimited, files, sheets
from fibrecat.ingest.readers.labels import read_labels
from fibrecat.ingest.readers.spectra import read_spectrum


@pytest.mark.parametrize("name", ["t.csv", "t.fits", "t.parquet", "t.vot"])
def test_table_with_too_many_rows(tmp_path, monkeypatch, name):
    rows = delimited.SAMPLE_LINES + 20
    table = Table({"name": ["a"] * rows, "rv": [1.0] * rows})
    table.write(tmp_path / name, format="votable" if name == "t.vot" else None)
    assert len(read_labels(tmp_path / name, {}).table) == rows
    monkeypatch.setattr(sheets, "MAX_ROWS", 10)
    with pytest.raises(BadInputError, match="limit of 10 rows"):
        read_labels(tmp_path / name, {})


def test_file_too_large_is_refused_unread(tmp_path):
    with (tmp_path / "s.txt").open("wb") as sparse:
        sparse.truncate(201_000_000)
    with pytest.raises(BadInputError, match="limit of 200 MB"):
        read_spectrum(tmp_path / "s.txt")


def test_limit_holds_for_what_a_compressed_file_expands_to(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_SPECTRUM_BYTES", 1_000_000)
    (tmp_path / "s.txt.gz").write_bytes(gzip.compress(b"5000 1\n" * 200_000))
    with pytest.raises(BadInputError, match="limit of 1 MB"):
        read_spectrum(tmp_path / "s.txt.gz")
