"""What a release rests on: its keywords, credits and references, and how to cite it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from psycopg import sql

from fibrecat.db.connection import Connection, scalar
from fibrecat.db.releases import Release
from fibrecat.reports.formats.table import Table
from fibrecat.reports.manifest import GAIA_CREDIT


@dataclass(frozen=True)
class Reference:
    """A paper, as it is cited in the text and as ADS knows it."""

    authors: str
    bibcode: str

    def __str__(self) -> str:
        return f"{self.authors} {self.bibcode[:4]}"


REFERENCES = {
    "amarsi": Reference("Amarsi et al.", "2022A&A...668A..68A"),
    "atlas": Reference("Castelli & Kurucz", "2003IAUS..210P.A20C"),
    "choi": Reference("Choi et al.", "2016ApJ...823..102C"),
    "dotter": Reference("Dotter", "2016ApJS..222....8D"),
    "exomol": Reference("Owens et al.", "2022MNRAS.511.5448O"),
    "gaia": Reference("Gaia Collaboration", "2016A&A...595A...1G"),
    "gaia_eso": Reference("Heiter et al.", "2021A&A...645A.106H"),
    "galpy": Reference("Bovy", "2015ApJS..216...29B"),
    "hawkins": Reference("Hawkins et al.", "2021ApJ...911..108H"),
    "hetdex": Reference("Gebhardt et al.", "2021ApJ...923..217G"),
    "hypatia": Reference("Hinkel et al.", "2014AJ....148...54H"),
    "jinabase": Reference("Abohalima & Frebel", "2018ApJS..238...36A"),
    "lindegren": Reference("Lindegren et al.", "2021A&A...649A...4L"),
    "linemake": Reference("Placco et al.", "2021RNAAS...5...92P"),
    "lithium": Reference("Wang et al.", "2021MNRAS.500.2159W"),
    "lumba": Reference("Gavel et al.", "2019A&A...629A..74G"),
    "magnesium": Reference("Matsuno et al.", "2024A&A...688A..72M"),
    "marcs": Reference("Gustafsson et al.", "2008A&A...486..951G"),
    "miles": Reference("Sanchez-Blazquez et al.", "2006MNRAS.371..703S"),
    "pysme": Reference("Wehrhahn et al.", "2023A&A...671A.171W"),
    "schlafly": Reference("Schlafly & Finkbeiner", "2011ApJ...737..103S"),
    "schlegel": Reference("Schlegel et al.", "1998ApJ...500..525S"),
    "sme": Reference("Piskunov & Valenti", "2017A&A...597A..16P"),
    "vald": Reference("Ryabchikova et al.", "2015PhyS...90e4005R"),
}


@dataclass(frozen=True)
class Debt:
    """What a release owes if any of `columns` holds a value. `text` cites `REFERENCES` by key."""

    columns: tuple[str, ...]
    text: str
    keywords: tuple[str, ...] = ()
    vizier_keywords: tuple[str, ...] = ()


DEBTS = (
    Debt(
        ("spectra.spectrum_id",),
        "The catalogue was made with fibrecat. These credits are for the models that come with it; "
        "the table versions has the settings and the checksum of each model that was used.",
        ("catalogs", "surveys"),
        ("Surveys", "Spectroscopy"),
    ),
    Debt(("stars.source_id",), GAIA_CREDIT + " The mission is described by {gaia}."),
    Debt(("shots.shot_id",), "Fibre spectra are from the HETDEX survey ({hetdex})."),
    Debt(
        ("radial_velocities.spectrum_id", "uves_parameters.spectrum_id"),
        "Model spectra were computed with SME ({sme}) and PySME ({pysme}). Line data are from VALD "
        "({vald}), Gaia-ESO ({gaia_eso}) and ExoMol ({exomol}).",
        ("techniques: radial velocities", "stars: fundamental parameters"),
        ("Radial velocities", "Effective temperatures", "Abundances, [Fe/H]"),
    ),
    Debt(
        ("radial_velocities.spectrum_id",),
        "The work at low resolution follows {hawkins}. Its model has ATLAS9 atmospheres ({atlas}), "
        "and is tied to the MILES library ({miles}).",
    ),
    Debt(
        ("radial_velocities.alpha_fe",),
        "Its abundances are on the scale of Hypatia ({hypatia}) and JINAbase ({jinabase}).",
    ),
    Debt(("candidates.p_metal_poor",), "", ("stars: Population II",), ("Stars, metal-deficient",)),
    Debt(
        ("uves_parameters.spectrum_id",),
        "The work at high resolution follows LUMBA ({lumba}), with MARCS atmospheres ({marcs}).",
    ),
    Debt(
        ("abundances.spectrum_id",),
        "Scandium's lines are from linemake ({linemake}). Non-LTE corrections are from {amarsi} "
        "for Fe, {lithium} for Li, {magnesium} for Mg, and the MPIA's service for Ca and Ti.",
        ("stars: abundances",),
        ("Abundances",),
    ),
    Debt(
        ("stars.distance",),
        "Distances use the MIST isochrones ({dotter}; {choi}), the dust map of {schlegel} on the "
        "scale of {schlafly}, and the parallax zero point of {lindegren}.",
        ("stars: distances",),
        ("Stars, distances",),
    ),
    Debt(
        ("stars.energy",),
        "Orbits are from galpy ({galpy}).",
        ("Galaxy: kinematics and dynamics",),
        ("Space velocities",),
    ),
)


@dataclass(frozen=True)
class Credits:
    """A release's acknowledgements. `keywords` are the journals', and the others VizieR's own."""

    text: str
    references: list[Reference]
    keywords: list[str]
    vizier_keywords: list[str]


def credits_for(connection: Connection, release: Release, tables: Iterable[Table]) -> Credits:
    """Only for what the release holds."""
    present = {f"{table.name}.{name}" for table in tables for name in table.schema.names}

    def has_value(column: str) -> bool:
        relation, name = column.split(".")
        query = sql.SQL("SELECT EXISTS (SELECT FROM {} WHERE {} IS NOT NULL)")
        names = sql.Identifier(release.name, relation), sql.Identifier(name)
        return column in present and scalar(connection, query.format(*names))

    debts = [debt for debt in DEBTS if any(map(has_value, debt.columns))]
    text = " ".join(debt.text for debt in debts if debt.text)
    cited = [reference for key, reference in REFERENCES.items() if f"{{{key}}}" in text]
    return Credits(
        text.format_map(REFERENCES),
        sorted(cited, key=str),
        [word for debt in debts for word in debt.keywords],
        [word for debt in debts for word in debt.vizier_keywords],
    )


def citation_file(release: Release, credits: Credits) -> str:
    """The release in the Citation File Format 1.2, whose YAML may hold JSON."""
    fields = {
        "cff-version": "1.2.0",
        "message": f"If you use this catalogue, please cite it. {credits.text}",
        "type": "dataset",
        "title": release.title,
        "authors": [{"name": release.authors or "anonymous"}],
        "abstract": release.abstract or release.title,
        "version": release.name,
        "date-released": f"{release.created_at:%Y-%m-%d}",
        "keywords": credits.keywords,
    }
    return "".join(f"{key}: {json.dumps(v, ensure_ascii=False)}\n" for key, v in fields.items())
