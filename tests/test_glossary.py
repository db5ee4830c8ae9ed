from astropy import units
from astropy.io.votable.ucd import parse_ucd

from fibrecat.db.glossary import define


def test_every_column_has_a_unit_and_a_ucd_that_astropy_accepts(catalogue):
    columns = catalogue.table(
        """SELECT column_name::text, table_name::text FROM information_schema.columns
           WHERE table_schema = 'vac'"""
    )
    for column, relation in columns.itertuples(index=False):
        term = define(column, relation)
        assert units.Unit(term.unit, parse_strict="raise") is not None
        assert parse_ucd(term.ucd, check_controlled_vocabulary=True)
