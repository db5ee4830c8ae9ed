"""After any history, the catalogue equals one built afresh from its files and the decisions."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

import fibrecat
from fibrecat.demo.shots import Field
from tests.surveys import LABELS, compress, field_stars, gaia_rows, write_image, write_random_table

HISTORIES = int(os.environ.get("HISTORIES", 8))
FIELD = Field(200.0, 30.0, 1)
TARGETS = gaia_rows(15, step=0.7)
CHIP = {"OBJECT": "twin", "MJD-OBS": 57000.25, "SPECSYS": "HELIOCEN", "DEC": 0.0}
IDS = ["spectrum_id", "input_id", "second_input_id", "label_id", "version", "run_id"]
LAYOUT = ["x", "y"]
LABELLED = """vac.spectra JOIN vac.spectrum_labels USING (spectrum_id)
              JOIN vac.labels AS l USING (label_id)"""
COMPARED = {LABELLED: "spectra.name, l.rv"} | {
    f"vac.{name}": "*"
    for name in [
        "spectra",
        "radial_velocities",
        "uves_parameters",
        "abundances",
        "candidates",
        "stars",
        "star_spectra",
        "star_abundances",
        "labels",
        "shots",
        "matches",
        "zero_points",
        "survey_offsets",
        "failures",
    ]
}


@dataclass(frozen=True)
class File:
    """`item` is which file it is, `data` which reduction, and `mend` which state of its header."""

    folder: str
    item: str
    data: int = 0
    mend: int = 0

    @property
    def content(self):
        """What another file must hold to stand in for this one."""
        return (
            self.folder,
            self.item,
            self.data,
            0 if self.folder == "spectra" or "hdr" in self.folder else self.mend,
        )


class Files:
    """Writes any `File`."""

    def __init__(self, folder, sun):
        self.sun, rng = sun, np.random.default_rng(0)
        self.field = field_stars(FIELD, rng)[:5]
        self.shots = [
            FIELD.write_shot(folder, self.field, 59100.3, 1, rng).read_bytes() for _ in range(2)
        ]

    def write(self, file, path):
        shift = 0.7 * (file.mend % 3)  # to the next star
        if "hdr" in file.folder:
            path.write_bytes(self.shots[file.mend % 2])
        elif file.item in ("blue", "red"):
            noise = np.random.default_rng(file.data).normal(self.sun.flux, self.sun.flux_err)
            span = (4800, 5300) if file.item == "blue" else (6000, 6700)
            write_image(path, replace(self.sun, flux=noise), span, **CHIP, RA=10 + shift)
        elif file.folder == "spectra":
            place = {"source_id": TARGETS.source_id[:12] + file.mend % 3}
            if file.item == "placed":
                place = {"ra": TARGETS.ra[:12] + shift, "dec": TARGETS.dec[:12]}
            seed = 100 * file.data + (file.item == "placed")
            write_random_table(path, 12, seed, header={"SPEC_RES": None}, **place)
        elif file.folder == "labels":
            keys = TARGETS[["source_id"] if file.item == "named" else ["ra", "dec"]]
            keys.assign(rv=np.arange(15.0) + file.mend).to_csv(path, index=False)
        else:
            rows = TARGETS.assign(ra=TARGETS.ra + shift, parallax=10.0 + file.mend)[file.mend % 2 :]
            if file.item == "field":
                rows = self.field.drop(columns=[*LABELS, "ref_epoch"])[file.mend % 2 :]
            rows.assign(source_id=rows.source_id + 50 * (file.folder == "dr2")).to_csv(
                path, index=False
            )


def ingest(catalogue, root, release):
    for name in sorted(("dr2", "dr3"), key=lambda name: name == release):
        with suppress(fibrecat.UsageError):  # it has no stars, and so does not become active
            catalogue.ingest_gaia(root / name, release=name)
    catalogue.ingest_labels(root / "labels", "survey")
    with suppress(fibrecat.IncompleteError):  # a chip that is alone
        catalogue.ingest_spectra(root / "spectra", jobs=1)
    catalogue.ingest_hetdex([root / "hdr2.1", root / "hdr4"], offline=True, jobs=1)


def shown(catalogue):
    tables = {}
    for relation, columns in COMPARED.items():
        table = catalogue.table(f"SELECT {columns} FROM {relation}")
        table = table.drop(columns=[*IDS, *LAYOUT], errors="ignore")
        tables[relation] = table.sort_values(list(table), ignore_index=True)
    status = catalogue.open().status()
    tables["status"] = pd.DataFrame(
        [status.spectra | {n: p.done for n, p in status.analyses.items()}]
    )
    return tables


class History(RuleBasedStateMachine):
    """`disk` is what each path holds, and `seen` what the last ingest found or still remembers."""

    def __init__(self, server, files):
        super().__init__()
        self.server, self.files = server, files
        self.live = server.catalogue(server.empty)
        self.catalogue, self.root, self.clock = self.live.open(), self.live.folder, count(1)
        self.disk, self.seen, self.bytes = {}, {}, {}
        self.release, self.withdrawn, self.stated = "dr3", set(), {}
        items = {"spectra": "named placed blue red", "labels": "named placed"}
        items |= {"dr3": "targets field", "dr2": "targets field", "hdr4": "shot", "hdr2.1": "shot"}
        for folder, names in items.items():
            (self.root / folder).mkdir()
            suffix = ".fits" if folder == "spectra" else ".h5" if "hdr" in folder else ".csv"
            for item in names.split():
                self.save(self.root / folder / f"{item}{suffix}", File(folder, item))

    def save(self, path, file):
        plain = path.with_suffix("") if path.suffix == ".gz" else path
        self.files.write(file, draft := self.root / plain.name)
        (compress(draft) if path != plain else draft).rename(path)
        self.arrive(path, file)

    def arrive(self, path, file):
        os.utime(path, (time := next(self.clock), time))
        self.disk[path] = file

    def pick(self, number, wanted=lambda file: True, among=None):
        paths = sorted(
            p for p, file in (self.disk if among is None else among).items() if wanted(file)
        )
        return paths[number % len(paths)] if paths else None

    def new_name(self, path):
        return path.with_name(f"{next(self.clock)}-{path.name}")

    def is_in(self, file):
        return file.content not in self.withdrawn

    @rule(number=st.integers(0, 99))
    def mend(self, number):
        if path := self.pick(number, lambda f: self.is_in(f) or f.folder == "spectra"):
            self.save(path, replace(self.disk[path], mend=next(self.clock)))

    @rule(number=st.integers(0, 99))
    def reduce_again(self, number):
        if path := self.pick(number, lambda f: f.folder == "spectra" and self.is_in(f)):
            self.ingest()
            old, new = self.disk[path], replace(self.disk[path], data=next(self.clock))
            self.stated[new.content] = self.stated.get(old.content)
            self.save(path, new)
            self.ingest()

    @rule(number=st.integers(0, 99))
    def copy(self, number):
        path = self.pick(number)
        self.arrive(shutil.copy(path, self.new_name(path)), self.disk[path])

    @rule(number=st.integers(0, 99))
    def move(self, number):
        path = self.pick(number)
        self.disk[path.rename(self.new_name(path))] = self.disk.pop(path)

    @rule(number=st.integers(0, 99))
    def compress(self, number):
        if (path := self.pick(number)).suffix in (".fits", ".csv"):
            self.arrive(compress(path), self.disk.pop(path))

    @rule(number=st.integers(0, 99))
    def delete(self, number):
        """A shot that is gone could not be redone, and shots need their field's Gaia rows."""
        if path := self.pick(number, lambda file: file.item not in ("shot", "field")):
            path.unlink()
            del self.disk[path]

    @rule()
    def ingest(self):
        ingest(self.catalogue, self.root, self.release)
        self.release = self.live.value(
            "SELECT gaia_release FROM store.gaia_releases WHERE is_active"
        )
        self.forget_moved()
        self.seen |= self.disk
        self.bytes |= {path: (path.read_bytes(), path.stat().st_mtime) for path in self.disk}
        self.forget_moved()

    def forget_moved(self):
        held = {file.content for path, file in self.seen.items() if path in self.disk}
        self.seen = {p: f for p, f in self.seen.items() if p in self.disk or f.content not in held}

    @rule(number=st.integers(0, 99), power=st.sampled_from([800, 900]))
    def state(self, number, power):
        self.ingest()
        if path := self.pick(
            number, lambda f: f.folder == "spectra" and f.item in ("named", "placed")
        ):
            self.catalogue.ingest_spectra(path, resolving_power=power, jobs=1)
            self.stated[self.disk[path].content] = power

    @rule(number=st.integers(0, 99))
    def withdraw(self, number):
        self.ingest()
        if path := self.pick(
            number, lambda f: f.item not in ("field", "shot") and self.is_in(f), self.seen
        ):
            self.catalogue.withdraw(path, reason="a doubt")
            self.withdrawn.add(self.seen[path].content)

    @rule(number=st.integers(0, 99))
    def reinstate(self, number):
        self.ingest()
        if path := self.pick(number, lambda file: not self.is_in(file), self.seen):
            self.catalogue.reinstate(path)
            self.withdrawn.remove(self.seen[path].content)

    @rule()
    def switch_gaia_release(self):
        self.release = "dr2" if self.release == "dr3" else "dr3"
        self.ingest()

    @rule()
    def work(self):
        self.catalogue.work()

    def afresh(self):
        """With the files that have vanished put back, for they stay in the catalogue."""
        for path in set(self.seen) - set(self.disk):
            content, time = self.bytes[path]
            Path(path).write_bytes(content)
            os.utime(path, (time, time))
        fresh = self.server.catalogue(self.server.empty)
        with fresh.open() as catalogue:
            ingest(catalogue, self.root, self.release)
            for content, path in {file.content: path for path, file in self.seen.items()}.items():
                if power := self.stated.get(content):
                    catalogue.ingest_spectra(path, resolving_power=power, jobs=1)
                if content in self.withdrawn:
                    catalogue.withdraw(path, reason="a doubt")
            catalogue.work()
        return fresh

    def teardown(self):
        self.ingest()
        self.work()
        self.catalogue.close()
        lived, fresh = shown(self.live), shown(self.afresh())
        assert len(lived["vac.spectra"]) >= 4
        for relation, table in lived.items():
            pd.testing.assert_frame_equal(table, fresh[relation], obj=relation, rtol=1e-4)


def test_any_history_ends_as_a_catalogue_built_afresh(server, sun, tmp_path, in_process):
    files = Files(tmp_path, sun)
    run_state_machine_as_test(
        lambda: History(server, files),
        settings=settings(max_examples=HISTORIES, stateful_step_count=16, phases=["generate"]),
    )
