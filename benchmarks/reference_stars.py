"""Real high-resolution spectra with published parameters and abundances."""

import numpy as np
import pandas as pd

from benchmarks.harness import DATA

LABELS = ["teff", "logg", "feh"]
GIANTS = [
    ("uves/giants/Pollux_TLS_orders.txt.gz", "Pollux", 4810, 2.55, 0.02, True),
    ("uves/giants/gamCep_FIES_orders.txt.gz", "gamCep", 4764, 3.10, 0.13, True),
]
BREWER_NAMES = {"HD10700": "tauCet", "HD146233": "18Sco", "HD23249": "delEri"}
HALO_NAMES = {"CS22892-052": "CS 22892-052", "CD-38245": "CD-38 245"}
# A(X) of Asplund et al. (2009), on which the abundances in M92 are given.
SOLAR = {"Na": 6.24, "Mg": 7.60, "Al": 6.45, "Si": 7.51, "Ca": 6.34, "Sc": 3.15, "Ti": 4.95}
SOLAR |= {"V": 3.93, "Cr": 5.64, "Mn": 5.43, "Fe": 7.50, "Co": 4.99, "Ni": 6.22, "Zn": 4.56}
SOLAR |= {"Y": 2.21, "Ba": 2.18, "Eu": 0.52, "Li": 1.05}


def references():
    """A row for each spectrum: benchmark version 3 or Brewer et al. (2016) where they have it."""
    uves = pd.read_csv(DATA / "uves/manifest.csv").query("tier != 'format'")
    more = pd.read_csv(DATA / "highres/manifest.csv")
    for name, newer in zip(LABELS, ("v3_teff", "v3_logg", "v3_fe_h"), strict=True):
        uves[name] = uves[newer].fillna(uves[f"ref_{name}"])
        more[name] = more[f"brewer_{name}"].fillna(more[name])
    uves = uves.assign(
        file="uves/" + uves.file,
        full=(uves.tier == "A") | (uves.star == "HD140283") & uves.file.str.contains("MIKE"),
    )
    more = more.assign(file="highres/" + more.file, full=more.wave_max - more.wave_min > 1400)
    columns = ["file", "star", *LABELS, "full"]
    table = pd.concat(
        [uves[columns], more[columns], pd.DataFrame(GIANTS, columns=columns)], ignore_index=True
    )
    table["star"] = table.star.str.replace("HD ", "HD")
    # A star that both lists hold has one reference: Brewer's if there is one, or else the first.
    order = table.sort_values(
        "file", key=lambda files: ~files.str.contains("hires_cps"), kind="stable"
    )
    table[LABELS] = order.groupby("star")[LABELS].transform("first")
    kinds = {
        "metal-poor giant": (table.feh < -1.5) & (table.logg < 3),
        "metal-poor dwarf": table.feh < -1.5,
        "giant": table.logg < 3.2,
        "cool dwarf": table.teff < 4500,
    }
    return table.assign(
        kind=np.select(list(kinds.values()), list(kinds), "FGK dwarf or subgiant"),
        unit=table.star.str.replace(r"-star-\d+", "", regex=True),
    )


def abundances():
    """[X/Fe] in 1D LTE, of Brewer et al. (2016), Cayrel et al. (2004), and Kirby et al. in M92."""
    brewer = pd.read_csv(DATA / "highres/reference/brewer2016.csv", index_col=0).rename(
        BREWER_NAMES
    )
    brewer = brewer.filter(regex="H$").rename(columns=lambda name: name[:-1])
    cluster = pd.read_csv(DATA / "highres/reference/m92_abundances.csv", index_col=0)
    cluster = pd.DataFrame({name: cluster[f"A_{name}"] - solar for name, solar in SOLAR.items()})
    x_h = pd.concat([brewer, cluster])
    halo = pd.read_csv(DATA / "highres/reference/jinabase.csv", index_col=0).query("ref == 'CAY04'")
    halo = halo.loc[list(HALO_NAMES), ["mgfe", "cafe", "tife"]].rename(HALO_NAMES)
    return pd.concat([x_h.sub(x_h.pop("Fe"), axis=0), halo.set_axis(["Mg", "Ca", "Ti"], axis=1)])
