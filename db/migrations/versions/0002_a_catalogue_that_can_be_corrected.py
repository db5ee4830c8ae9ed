"""A catalogue that can be corrected."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute(
        """ALTER TABLE store.radial_velocities ADD solution real[], ADD alpha_fe real,
               ADD alpha_fe_err real, ADD c_fe real, ADD c_fe_err real, ADD c_fe_is_limit boolean,
               ADD feh_is_limit boolean, ADD spectral_class text;
           ALTER TABLE store.uves_parameters ADD solution real[]"""
    )
