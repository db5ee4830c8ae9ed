"""What the tables share: column types, naming and index expressions."""

from datetime import datetime
from typing import Annotated, Any, ClassVar

from sqlalchemy import (
    ARRAY,
    REAL,
    BigInteger,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    LargeBinary,
    MetaData,
    Text,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, mapped_column

Serial = Annotated[int, mapped_column(Identity(), primary_key=True)]
BigSerial = Annotated[int, mapped_column(BigInteger, Identity(), primary_key=True)]
Big = Annotated[int, mapped_column(BigInteger)]
Precise = Annotated[float, mapped_column(Double)]
Pixels = Annotated[list[float], mapped_column(ARRAY(REAL))]
Now = Annotated[datetime, mapped_column(server_default=func.now())]
Count = Annotated[int, mapped_column(server_default="0")]
InputId = Annotated[int, mapped_column(ForeignKey("inputs.input_id"))]
VersionId = Annotated[int, mapped_column(ForeignKey("versions.version"))]
SpectrumId = Annotated[int, mapped_column(BigInteger, ForeignKey("spectra.spectrum_id"))]
Release = Annotated[str, mapped_column(ForeignKey("gaia_releases.gaia_release"))]

ZONE = text('(floor("dec" * 60)::integer)')
ON_THE_SKY = 'ra >= 0 AND ra <= 360 AND "dec" BETWEEN -90 AND 90'


def sparse_index(table: str, column: str) -> Index:
    """For a column that is mostly null."""
    return Index(f"{table}_{column}_idx", column, postgresql_where=text(f"{column} IS NOT NULL"))


def key() -> Any:
    return mapped_column(primary_key=True, sort_order=-1)


class Base(DeclarativeBase):
    metadata = MetaData(
        schema="store",
        naming_convention={
            "pk": "%(table_name)s_pkey",
            "fk": "%(table_name)s_%(column_0_name)s_fkey",
            "uq": "%(table_name)s_%(column_0_name)s_key",
            "ix": "%(table_name)s_%(column_0_name)s_idx",
            "ck": "%(table_name)s_%(constraint_name)s",
        },
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: REAL,
        bytes: LargeBinary,
        datetime: DateTime(timezone=True),
        dict[str, Any]: JSONB,
    }
