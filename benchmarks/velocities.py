"""Low-resolution velocities, labels, classes and candidates on real stars that were set aside.

A third of the stars of every set took no part in any choice of constant. They are fitted with the
shipped syntheses, corrected on the other two thirds of MILES.
"""

import re
from dataclasses import replace
from functools import cache
from zlib import crc32

import numpy as np
import pandas as pd

from benchmarks.harness import DATA
from benchmarks.low_resolution_stars import as_virus, miles_library, observed, stars
from fibrecat.analysis.candidates.search import Search
from fibrecat.analysis.rv.ccf import cross_correlate
from fibrecat.analysis.rv.fit import fit_spectra
from fibrecat.analysis.rv.model import load_model
from fibrecat.analysis.statistics import scatter
from fibrecat.analysis.synthesis.correction import corrected
from fibrecat.core import virus
from fibrecat.core.flags import Flag
from fibrecat.core.settings import CandidatesSettings
from fibrecat.ingest.readers.spectra import read_spectrum

REPEATS = 8
FGK = "4000 < teff < 7200"
RNG = np.random.default_rng(0)


def is_set_aside(name):
    """A third of all stars, whichever set they are in and however it spells a Draper number."""
    draper = re.match(r"HD *0*(\d+)", name := str(name).upper())
    return crc32((f"HD{draper[1]}" if draper else name.replace(" ", "")).encode()) % 3 == 0


def set_aside(name):
    table = stars(name)
    return table[table.get("star", table["name"]).map(is_set_aside)]


@cache
def model():
    used = ~stars("miles")["name"].map(is_set_aside).to_numpy()
    return corrected(load_model().synthetic, miles_library().where(used))


def fitted(table, method=fit_spectra):
    """Results beside the references, whose names end in `_true` where they would clash."""
    rows = pd.DataFrame(map(vars, method(list(table.spectrum), model())))
    numbers = rows.columns.difference(["solution", "spectral_class", "flags"])
    rows = rows.astype({name: float for name in numbers if not name.endswith("limit")})
    return rows.join(table.reset_index(drop=True), rsuffix="_true")


def at_virus(table, snr, change=lambda flux: flux, repeats=REPEATS, **blur):
    """Each star several times, at random velocities."""
    table = pd.concat([table] * repeats).assign(rv=RNG.normal(0, 80, len(table) * repeats))
    pairs = zip(table.spectrum, table.rv, strict=True)
    return table.assign(spectrum=[observed(change(as_virus(*p, **blur)), snr, RNG) for p in pairs])


@cache
def survey():
    return fitted(at_virus(set_aside("miles").query(FGK), 30))


def are_candidates(rows):
    """By a search that has learnt from a survey of MILES stars, without labelled neighbours."""
    both = [t.assign(spectrum_id=t.index, star=t.index, label_feh=np.nan) for t in (survey(), rows)]
    search = Search.learn(both[0], np.zeros((len(both[0]), 2)))
    threshold = CandidatesSettings().threshold
    return search.rows(both[1], np.zeros((len(rows), 2)), threshold).is_candidate


def show(title, miss, error=None):
    if not miss.count():
        return
    line = f"{title}: {miss.count()} fits, {miss.median():+.3f} ± {scatter(miss.dropna()):.3f}"
    line += f", rms {np.sqrt((miss**2).mean()):.3f}"
    print(line + ("" if error is None else f", over errors {scatter((miss / error).dropna()):.2f}"))


def labels(title, rows):
    good = rows[rows["flags"] == 0]
    print(f"\n{title}: {rows.name.nunique()} stars, {len(good) / len(rows):.0%} unflagged")
    show("rv", good.rv - good.rv_true, good.rv_err)
    references = {"teff": "hr_teff", "logg": "hr_logg", "feh": "hr_feh"}
    for name, truth in (references | {"alpha_fe": "hr_mgfe", "c_fe": "hr_cfe"}).items():
        error = good[f"{name}_err"]
        show(name, (good[name] - good[truth]).where(error.notna()), error)
    poor = good[good.hr_feh < -2]
    show(f"feh of {poor.name.nunique()} stars below −2", poor.feh - poor.hr_feh)
    both = good.dropna(subset=["alpha_fe", "hr_mgfe", "hr_feh"])
    trend = np.polynomial.Polynomial.fit
    ours, theirs = (
        y - trend(both.hr_feh, y, 3)(both.hr_feh) for y in (both.alpha_fe, both.hr_mgfe)
    )
    print(f"alpha_fe's correlation beyond the trend: {ours.corr(theirs):.2f}")
    is_poor, chosen = rows.hr_feh.fillna(rows.feh_true) < -1, are_candidates(rows)
    print(f"purity {is_poor[chosen].mean():.1%}, completeness {chosen[is_poor].mean():.1%}")


def papers_method():
    for snr in (10, 30):
        rows = fitted(at_virus(set_aside("miles").query(FGK), snr, repeats=2), cross_correlate)
        show(f"ccf at S/N {snr}, rv", rows.rv - rows.rv_true, rows.rv_err)
        show(f"ccf at S/N {snr}, feh", rows.feh - rows.hr_feh)


def carbon():
    sdss, cemp = fitted(set_aside("sdss")), fitted(set_aside("cemp"))
    show("sdss c_fe", (sdss.c_fe - sdss.cfe).where(sdss.c_fe_err.notna()), sdss.c_fe_err)
    show("cemp feh", cemp.feh - cemp.hr_feh)
    show("cemp c_fe", cemp.c_fe - cemp.hr_cfe)
    rich = pd.concat(
        [set_aside("cemp").query("hr_cfe > 0.7"), set_aside("sdss").query("cfe > 0.7")]
    )
    for title, table in {"as observed": rich, "at S/N 30": at_virus(rich, 30)}.items():
        share = are_candidates(fitted(table)).mean()
        print(f"{len(rich)} carbon-rich metal-poor stars {title}: {share:.0%} are candidates")


def impostors():
    solar = set_aside("miles").query(f"{FGK} and feh > -0.3")

    def veil(power):
        light = (virus.WAVELENGTH / virus.QUOTED_AT) ** power
        return lambda flux: flux + RNG.uniform(0.3, 0.5) * (light - flux)

    trials = {
        "an even veil": at_virus(solar, 30, veil(0), repeats=3),
        "a blue veil": at_virus(solar, 30, veil(-3.5), repeats=3),
        "an even veil at S/N 10": at_virus(solar, 10, veil(0), repeats=3),
        "lines twice as wide as stated": at_virus(solar, 30, repeats=3, fwhm=11.2),
    }
    for title, table in trials.items():
        rows = fitted(table)
        chosen, veiled = are_candidates(rows).mean(), (rows["flags"] & Flag.VEILED.value > 0).mean()
        print(f"Solar stars with {title}: {chosen:.1%} candidates, {veiled:.0%} VEILED")


def at_rest():
    """Normalised high-resolution spectra, whose velocities are known to a kilometre a second."""
    for file in ("ispec/ATLAS.Sun_47000.txt.gz", "fits_1d/HD140283_MIKE.fits"):
        star = replace(read_spectrum(DATA / "uves" / file), resolving_power=30_000)
        rows = fitted(at_virus(pd.DataFrame({"spectrum": [star]}), 100, repeats=40))
        show(f"{file}, rv", rows.rv - rows.rv_true)
        print(rows[["teff", "teff_err", "feh", "feh_err", "flags"]].median().round(2).to_dict())


def classes():
    templates, others = set_aside("others_templates"), set_aside("others_sdss")
    miles = set_aside("miles")
    groups = {
        "white dwarf": [
            set_aside("calspec").query("white_dwarf"),
            templates[templates.kind.str.contains("WD")],
        ],
        "extragalactic": [others.query("kind != 'STAR' and snr > 10")],
        "carbon": [templates.query("kind == 'Carbon'")],
        "hot": [miles.query("teff > 8000"), set_aside("calspec").query("sed_teff > 8000")],
        "M": [miles.query("teff < 3800"), templates.query("kind == 'M'")],
        "FGK": [miles.query(FGK)],
    }
    for kind, tables in groups.items():
        table = pd.concat(tables)[["name", "spectrum"]]
        trials = {"as observed": table, "at S/N 15": at_virus(table, 15, repeats=3)}
        for title, trial in trials.items() if len(table) else ():
            rows = fitted(trial)
            right, chosen = (rows.spectral_class == kind).mean(), are_candidates(rows).mean()
            print(f"{len(table)} {kind}, {title}: {right:.0%} classed so, {chosen:.0%} candidates")


def other_instruments():
    """A bias of ours would show as the same step from metal-rich to metal-poor in every set."""
    sets = {name: fitted(set_aside(name)) for name in ("lamost_dr10", "lamost", "sdss", "calspec")}
    sets["miles"] = fitted(set_aside("miles").query(FGK).assign(rv=0.0))
    for name, rows in sets.items():
        good = rows[rows["flags"] == 0]
        for title, part in good.groupby(np.where(good.feh < -1, "metal-poor", "metal-rich")):
            show(f"{name}, {title}, rv", part.rv - part.rv_true)
            if name in ("lamost_dr10", "sdss"):
                show(f"{name}, {title}, feh", part.feh - part.feh_true)
    stelib = fitted(set_aside("stelib")).query("flags == 0")
    show("stelib, feh", stelib.feh - stelib.hr_feh, stelib.feh_err)
    m3 = fitted(set_aside("m3"))
    good = m3[m3["flags"] == 0]
    print(f"M3: {len(good)} of {len(m3)} unflagged,", good[["rv", "feh"]].median().to_dict())


def main():
    labels("MILES at S/N 30", survey())
    labels("MILES at S/N 10", fitted(at_virus(set_aside("miles").query(FGK), 10)))
    for section in (papers_method, carbon, impostors, classes, other_instruments, at_rest):
        print()
        section()


if __name__ == "__main__":
    main()
