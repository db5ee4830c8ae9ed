"""The first schema"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "gaia_releases",
        sa.Column("gaia_release", sa.Text(), nullable=False),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("gaia_release"),
        schema="store",
    )
    op.create_index(
        "one_active_release",
        "gaia_releases",
        ["is_active"],
        unique=True,
        schema="store",
        postgresql_where=sa.text("is_active"),
    )
    op.create_table(
        "grids",
        sa.Column("grid_id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("checksum", sa.Text(), nullable=False),
        sa.Column("wavelength", sa.ARRAY(sa.REAL()), nullable=False),
        sa.PrimaryKeyConstraint("grid_id"),
        schema="store",
    )
    op.create_index(op.f("grids_checksum_idx"), "grids", ["checksum"], unique=False, schema="store")
    op.create_table(
        "inputs",
        sa.Column("input_id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("checksum", sa.Text(), nullable=False),
        sa.Column("settings", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("is_current", sa.Boolean(), server_default="true", nullable=False),
        sa.Column(
            "ingested_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("input_id"),
        schema="store",
    )
    op.create_index(
        op.f("inputs_checksum_idx"), "inputs", ["checksum"], unique=False, schema="store"
    )
    op.create_table(
        "releases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("authors", sa.Text(), nullable=False),
        sa.Column("abstract", sa.Text(), nullable=False),
        sa.Column("selection", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("n_spectra", sa.Integer(), nullable=False),
        sa.Column("n_pending", sa.Integer(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("name"),
        schema="store",
    )
    op.create_table(
        "tallies",
        sa.Column("tally_id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("resolution", sa.Text(), nullable=False),
        sa.Column("change", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("tally_id"),
        schema="store",
    )
    op.create_table(
        "versions",
        sa.Column("version", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("analysis", sa.Text(), nullable=False),
        sa.Column("resolution", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("settings", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("model_checksum", sa.Text(), nullable=False),
        sa.Column("physics", sa.Text(), nullable=False),
        sa.Column("code_version", sa.Text(), nullable=False),
        sa.Column("libraries", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("is_current", sa.Boolean(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.Column("adopted_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("settled_for", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("version"),
        sa.UniqueConstraint("fingerprint", name=op.f("versions_fingerprint_key")),
        schema="store",
    )
    op.create_index(
        "one_current_version",
        "versions",
        ["analysis"],
        unique=True,
        schema="store",
        postgresql_where=sa.text("is_current"),
    )
    op.create_table(
        "candidate_runs",
        sa.Column("run_id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("rv_version", sa.Integer(), nullable=False),
        sa.Column("labels_checksum", sa.Text(), nullable=False),
        sa.Column("n_spectra", sa.Integer(), nullable=False),
        sa.Column("n_labelled", sa.Integer(), nullable=False),
        sa.Column("label_origin", sa.Text(), nullable=False),
        sa.Column("metal_poor_share", sa.REAL(), nullable=True),
        sa.Column("state", sa.LargeBinary(), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(["rv_version"], ["store.versions.version"]),
        sa.ForeignKeyConstraint(["version"], ["store.versions.version"]),
        sa.PrimaryKeyConstraint("run_id"),
        schema="store",
    )
    op.create_table(
        "files",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("input_id", sa.Integer(), nullable=True),
        sa.CheckConstraint("state IN ('done', 'failed', 'waiting')", name=op.f("files_state")),
        sa.ForeignKeyConstraint(["input_id"], ["store.inputs.input_id"]),
        sa.PrimaryKeyConstraint("kind", "path"),
        schema="store",
    )
    op.create_index(op.f("files_input_id_idx"), "files", ["input_id"], unique=False, schema="store")
    op.create_index(op.f("files_state_idx"), "files", ["state"], unique=False, schema="store")
    op.create_table(
        "footprints",
        sa.Column("input_id", sa.Integer(), nullable=False),
        sa.Column("ifu", sa.Text(), nullable=False),
        sa.Column("ra", sa.Double(), nullable=False),
        sa.Column("dec", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["input_id"], ["store.inputs.input_id"]),
        sa.PrimaryKeyConstraint("input_id", "ifu"),
        schema="store",
    )
    op.create_table(
        "gaia_sources",
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("gaia_release", sa.Text(), nullable=False),
        sa.Column("ref_epoch", sa.REAL(), nullable=False),
        sa.Column("ra", sa.Double(), nullable=False),
        sa.Column("ra_err", sa.REAL(), nullable=True),
        sa.Column("dec", sa.Double(), nullable=False),
        sa.Column("dec_err", sa.REAL(), nullable=True),
        sa.Column("pmra", sa.Double(), nullable=True),
        sa.Column("pmra_err", sa.REAL(), nullable=True),
        sa.Column("pmdec", sa.Double(), nullable=True),
        sa.Column("pmdec_err", sa.REAL(), nullable=True),
        sa.Column("parallax", sa.Double(), nullable=True),
        sa.Column("parallax_err", sa.REAL(), nullable=True),
        sa.Column("ruwe", sa.REAL(), nullable=True),
        sa.Column("phot_g_mean_mag", sa.REAL(), nullable=True),
        sa.Column("bp_rp", sa.REAL(), nullable=True),
        sa.CheckConstraint(
            'ra >= 0 AND ra <= 360 AND "dec" BETWEEN -90 AND 90',
            name=op.f("gaia_sources_on_the_sky"),
        ),
        sa.ForeignKeyConstraint(["gaia_release"], ["store.gaia_releases.gaia_release"]),
        sa.PrimaryKeyConstraint("source_id", "gaia_release"),
        schema="store",
    )
    op.create_index(
        "gaia_sources_fast_idx",
        "gaia_sources",
        ["gaia_release"],
        unique=False,
        schema="store",
        postgresql_where=sa.text("abs(pmra) + abs(pmdec) > 300"),
    )
    op.create_index(
        "gaia_sources_sky_idx",
        "gaia_sources",
        [sa.literal_column('(floor("dec" * 60)::integer)'), "ra"],
        unique=False,
        schema="store",
    )
    op.create_table(
        "gaia_tiles",
        sa.Column("gaia_release", sa.Text(), nullable=False),
        sa.Column("tile", sa.Integer(), nullable=False),
        sa.Column(
            "fetched_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(["gaia_release"], ["store.gaia_releases.gaia_release"]),
        sa.PrimaryKeyConstraint("gaia_release", "tile"),
        schema="store",
    )
    op.create_table(
        "labels",
        sa.Column("label_id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("input_id", sa.Integer(), nullable=False),
        sa.Column("survey", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("object", sa.Text(), nullable=True),
        sa.Column("group", sa.Text(), nullable=True),
        sa.Column("ra", sa.Double(), nullable=True),
        sa.Column("dec", sa.Double(), nullable=True),
        sa.Column("snr", sa.REAL(), nullable=True),
        sa.Column("rv", sa.REAL(), nullable=True),
        sa.Column("rv_err", sa.REAL(), nullable=True),
        sa.Column("teff", sa.REAL(), nullable=True),
        sa.Column("teff_err", sa.REAL(), nullable=True),
        sa.Column("logg", sa.REAL(), nullable=True),
        sa.Column("logg_err", sa.REAL(), nullable=True),
        sa.Column("feh", sa.REAL(), nullable=True),
        sa.Column("feh_err", sa.REAL(), nullable=True),
        sa.CheckConstraint(
            'ra >= 0 AND ra <= 360 AND "dec" BETWEEN -90 AND 90', name=op.f("labels_on_the_sky")
        ),
        sa.ForeignKeyConstraint(["input_id"], ["store.inputs.input_id"]),
        sa.PrimaryKeyConstraint("label_id"),
        schema="store",
    )
    op.create_index(
        op.f("labels_input_id_idx"), "labels", ["input_id"], unique=False, schema="store"
    )
    op.create_index(op.f("labels_name_idx"), "labels", ["name"], unique=False, schema="store")
    op.create_index(
        "labels_object_idx",
        "labels",
        [
            sa.literal_column(
                "regexp_replace(lower(object), '[^a-z0-9+]'::text, ''::text, 'g'::text)"
            )
        ],
        unique=False,
        schema="store",
        postgresql_where=sa.text("object IS NOT NULL"),
    )
    op.create_index(
        "labels_sky_idx",
        "labels",
        [sa.literal_column('(floor("dec" * 60)::integer)'), "ra"],
        unique=False,
        schema="store",
    )
    op.create_table(
        "matched_fibres",
        sa.Column("input_id", sa.Integer(), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("fibre_id", sa.Text(), nullable=False),
        sa.Column("separation", sa.REAL(), nullable=False),
        sa.ForeignKeyConstraint(["input_id"], ["store.inputs.input_id"]),
        sa.PrimaryKeyConstraint("input_id", "source_id", "fibre_id"),
        schema="store",
    )
    op.create_table(
        "shots",
        sa.Column("input_id", sa.Integer(), nullable=False),
        sa.Column("shot_id", sa.BigInteger(), nullable=False),
        sa.Column("cube_ifu", sa.Text(), nullable=True),
        sa.Column("ra", sa.Double(), nullable=False),
        sa.Column("dec", sa.Double(), nullable=False),
        sa.Column("radius", sa.REAL(), nullable=False),
        sa.Column("search_ra", sa.Double(), nullable=False),
        sa.Column("search_dec", sa.Double(), nullable=False),
        sa.Column("search_radius", sa.Double(), nullable=False),
        sa.Column("position_angle", sa.REAL(), nullable=False),
        sa.Column("mjd", sa.Double(), nullable=False),
        sa.Column("throughput", sa.REAL(), nullable=True),
        sa.Column("recorded_seeing", sa.REAL(), nullable=True),
        sa.Column("seeing", sa.REAL(), nullable=False),
        sa.Column("offset_east", sa.REAL(), nullable=False),
        sa.Column("offset_north", sa.REAL(), nullable=False),
        sa.Column("data_release", sa.Text(), nullable=False),
        sa.Column("sky", sa.Text(), nullable=False),
        sa.Column("corrections", sa.Text(), nullable=True),
        sa.Column("missing_corrections", sa.Text(), nullable=True),
        sa.Column("gaia_release", sa.Text(), nullable=False),
        sa.Column("gaia_digest", sa.BigInteger(), nullable=False),
        sa.Column("gaia_complete", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["gaia_release"], ["store.gaia_releases.gaia_release"]),
        sa.ForeignKeyConstraint(["input_id"], ["store.inputs.input_id"]),
        sa.PrimaryKeyConstraint("input_id"),
        schema="store",
    )
    op.create_index(op.f("shots_shot_id_idx"), "shots", ["shot_id"], unique=False, schema="store")
    op.create_table(
        "spectra",
        sa.Column("spectrum_id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("input_id", sa.Integer(), nullable=False),
        sa.Column("second_input_id", sa.Integer(), nullable=True),
        sa.Column("resolution", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("object", sa.Text(), nullable=True),
        sa.Column("exposure", sa.Text(), nullable=True),
        sa.Column("instrument", sa.Text(), nullable=False),
        sa.Column("resolving_power", sa.REAL(), nullable=True),
        sa.Column("frame", sa.Text(), nullable=False),
        sa.Column("barycorr", sa.REAL(), nullable=True),
        sa.Column("shot_id", sa.BigInteger(), nullable=True),
        sa.Column("ra", sa.Double(), nullable=True),
        sa.Column("dec", sa.Double(), nullable=True),
        sa.Column("mjd", sa.Double(), nullable=True),
        sa.Column("snr", sa.REAL(), nullable=False),
        sa.Column("coverage", sa.REAL(), nullable=True),
        sa.Column("contamination", sa.REAL(), nullable=True),
        sa.Column("flags", sa.Integer(), nullable=False),
        sa.CheckConstraint("resolution IN ('low', 'high')", name=op.f("spectra_resolution")),
        sa.CheckConstraint(
            'ra >= 0 AND ra <= 360 AND "dec" BETWEEN -90 AND 90', name=op.f("spectra_on_the_sky")
        ),
        sa.ForeignKeyConstraint(["input_id"], ["store.inputs.input_id"]),
        sa.ForeignKeyConstraint(["second_input_id"], ["store.inputs.input_id"]),
        sa.PrimaryKeyConstraint("spectrum_id"),
        schema="store",
    )
    op.create_index(
        "spectra_exposure_idx",
        "spectra",
        ["exposure"],
        unique=False,
        schema="store",
        postgresql_where=sa.text("exposure IS NOT NULL"),
    )
    op.create_index(
        op.f("spectra_input_id_idx"), "spectra", ["input_id"], unique=False, schema="store"
    )
    op.create_index(op.f("spectra_name_idx"), "spectra", ["name"], unique=False, schema="store")
    op.create_index(
        "spectra_object_idx",
        "spectra",
        [
            sa.literal_column(
                "regexp_replace(lower(object), '[^a-z0-9+]'::text, ''::text, 'g'::text)"
            )
        ],
        unique=False,
        schema="store",
        postgresql_where=sa.text("object IS NOT NULL"),
    )
    op.create_index(
        op.f("spectra_second_input_id_idx"),
        "spectra",
        ["second_input_id"],
        unique=False,
        schema="store",
    )
    op.create_index(
        op.f("spectra_shot_id_idx"), "spectra", ["shot_id"], unique=False, schema="store"
    )
    op.create_index(
        "spectra_sky_idx",
        "spectra",
        [sa.literal_column('(floor("dec" * 60)::integer)'), "ra"],
        unique=False,
        schema="store",
    )
    op.create_table(
        "zero_points",
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("instrument", sa.Text(), nullable=False),
        sa.Column("zero_point", sa.REAL(), nullable=True),
        sa.Column("zero_point_err", sa.REAL(), nullable=True),
        sa.Column("error_floor", sa.REAL(), nullable=True),
        sa.Column("n_reference", sa.Integer(), nullable=False),
        sa.Column("n_repeats", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["version"], ["store.versions.version"]),
        sa.PrimaryKeyConstraint("version", "instrument"),
        schema="store",
    )
    op.create_table(
        "candidates",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("spectrum_id", sa.BigInteger(), nullable=False),
        sa.Column("x", sa.REAL(), nullable=False),
        sa.Column("y", sa.REAL(), nullable=False),
        sa.Column("p_metal_poor", sa.REAL(), nullable=True),
        sa.Column("is_candidate", sa.Boolean(), nullable=False),
        sa.Column("neighbour_spectrum_id", sa.BigInteger(), nullable=True),
        sa.Column("neighbour_feh", sa.REAL(), nullable=True),
        sa.Column("flags", sa.Integer(), nullable=False),
        sa.CheckConstraint("p_metal_poor BETWEEN 0 AND 1", name=op.f("candidates_probability")),
        sa.ForeignKeyConstraint(["run_id"], ["store.candidate_runs.run_id"]),
        sa.ForeignKeyConstraint(["spectrum_id"], ["store.spectra.spectrum_id"]),
        sa.PrimaryKeyConstraint("run_id", "spectrum_id"),
        schema="store",
    )
    op.create_table(
        "failures",
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("spectrum_id", sa.BigInteger(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column(
            "failed_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False
        ),
        sa.ForeignKeyConstraint(["spectrum_id"], ["store.spectra.spectrum_id"]),
        sa.ForeignKeyConstraint(["version"], ["store.versions.version"]),
        sa.PrimaryKeyConstraint("version", "spectrum_id"),
        schema="store",
    )
    op.create_table(
        "label_links",
        sa.Column("label_id", sa.BigInteger(), nullable=False),
        sa.Column("gaia_release", sa.Text(), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["gaia_release"], ["store.gaia_releases.gaia_release"]),
        sa.ForeignKeyConstraint(["label_id"], ["store.labels.label_id"]),
        sa.PrimaryKeyConstraint("label_id", "gaia_release"),
        schema="store",
    )
    op.create_index(
        op.f("label_links_source_id_idx"),
        "label_links",
        ["source_id"],
        unique=False,
        schema="store",
    )
    op.create_table(
        "matches",
        sa.Column("input_id", sa.Integer(), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("n_fibres", sa.Integer(), nullable=False),
        sa.Column("separation", sa.REAL(), nullable=False),
        sa.Column("coverage", sa.REAL(), nullable=False),
        sa.Column("spectrum_id", sa.BigInteger(), nullable=True),
        sa.Column("dropped", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "(spectrum_id IS NULL) <> (dropped IS NULL)", name=op.f("matches_outcome")
        ),
        sa.ForeignKeyConstraint(["input_id"], ["store.inputs.input_id"]),
        sa.ForeignKeyConstraint(["spectrum_id"], ["store.spectra.spectrum_id"]),
        sa.PrimaryKeyConstraint("input_id", "source_id"),
        schema="store",
    )
    op.create_table(
        "parallax_solutions",
        sa.Column("gaia_release", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("spectrum_id", sa.BigInteger(), nullable=False),
        sa.Column("teff_plx", sa.REAL(), nullable=False),
        sa.Column("teff_plx_err", sa.REAL(), nullable=False),
        sa.Column("logg_plx", sa.REAL(), nullable=False),
        sa.Column("logg_plx_err", sa.REAL(), nullable=False),
        sa.Column("feh_plx", sa.REAL(), nullable=False),
        sa.Column("feh_plx_err", sa.REAL(), nullable=False),
        sa.ForeignKeyConstraint(["gaia_release"], ["store.gaia_releases.gaia_release"]),
        sa.ForeignKeyConstraint(["spectrum_id"], ["store.spectra.spectrum_id"]),
        sa.ForeignKeyConstraint(["version"], ["store.versions.version"]),
        sa.PrimaryKeyConstraint("gaia_release", "version", "spectrum_id"),
        schema="store",
    )
    op.create_table(
        "queue",
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("spectrum_id", sa.BigInteger(), nullable=False),
        sa.Column("worker", sa.BigInteger(), nullable=True),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("deaths", sa.Integer(), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(["spectrum_id"], ["store.spectra.spectrum_id"]),
        sa.ForeignKeyConstraint(["version"], ["store.versions.version"]),
        sa.PrimaryKeyConstraint("version", "spectrum_id"),
        schema="store",
    )
    op.create_index(
        "queue_claimed_idx",
        "queue",
        ["worker"],
        unique=False,
        schema="store",
        postgresql_where=sa.text("worker IS NOT NULL"),
    )
    op.create_table(
        "radial_velocities",
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("spectrum_id", sa.BigInteger(), nullable=False),
        sa.Column("rv", sa.REAL(), nullable=True),
        sa.Column("rv_err", sa.REAL(), nullable=True),
        sa.Column("rv_stat_err", sa.REAL(), nullable=True),
        sa.Column("shift", sa.REAL(), nullable=True),
        sa.Column("teff", sa.REAL(), nullable=True),
        sa.Column("teff_err", sa.REAL(), nullable=True),
        sa.Column("logg", sa.REAL(), nullable=True),
        sa.Column("logg_err", sa.REAL(), nullable=True),
        sa.Column("feh", sa.REAL(), nullable=True),
        sa.Column("feh_err", sa.REAL(), nullable=True),
        sa.Column("chi2", sa.REAL(), nullable=True),
        sa.Column("flags", sa.Integer(), nullable=False),
        sa.CheckConstraint("rv_err > 0", name=op.f("radial_velocities_positive_error")),
        sa.CheckConstraint(
            "shift IS NOT NULL OR flags <> 0", name=op.f("radial_velocities_flagged_if_empty")
        ),
        sa.ForeignKeyConstraint(["spectrum_id"], ["store.spectra.spectrum_id"]),
        sa.ForeignKeyConstraint(["version"], ["store.versions.version"]),
        sa.PrimaryKeyConstraint("version", "spectrum_id"),
        schema="store",
    )
    op.create_table(
        "spectrum_data",
        sa.Column("spectrum_id", sa.BigInteger(), nullable=False),
        sa.Column("grid_id", sa.BigInteger(), nullable=False),
        sa.Column("flux", sa.ARRAY(sa.REAL()), nullable=False),
        sa.Column("flux_err", sa.ARRAY(sa.REAL()), nullable=False),
        sa.Column("coverage", sa.ARRAY(sa.REAL()), nullable=True),
        sa.Column("continuum", sa.ARRAY(sa.REAL()), nullable=True),
        sa.CheckConstraint(
            "cardinality(flux) = cardinality(flux_err)", name=op.f("spectrum_data_lengths")
        ),
        sa.ForeignKeyConstraint(["grid_id"], ["store.grids.grid_id"]),
        sa.ForeignKeyConstraint(["spectrum_id"], ["store.spectra.spectrum_id"]),
        sa.PrimaryKeyConstraint("spectrum_id"),
        schema="store",
    )
    op.create_table(
        "spectrum_links",
        sa.Column("spectrum_id", sa.BigInteger(), nullable=False),
        sa.Column("gaia_release", sa.Text(), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["gaia_release"], ["store.gaia_releases.gaia_release"]),
        sa.ForeignKeyConstraint(["spectrum_id"], ["store.spectra.spectrum_id"]),
        sa.PrimaryKeyConstraint("spectrum_id", "gaia_release"),
        schema="store",
    )
    op.create_index(
        op.f("spectrum_links_source_id_idx"),
        "spectrum_links",
        ["source_id"],
        unique=False,
        schema="store",
    )
    op.create_table(
        "superseded",
        sa.Column("spectrum_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["spectrum_id"], ["store.spectra.spectrum_id"]),
        sa.PrimaryKeyConstraint("spectrum_id"),
        schema="store",
    )
    op.create_table(
        "uves_parameters",
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("spectrum_id", sa.BigInteger(), nullable=False),
        sa.Column("vmic", sa.REAL(), nullable=True),
        sa.Column("vmic_err", sa.REAL(), nullable=True),
        sa.Column("vsini", sa.REAL(), nullable=True),
        sa.Column("vsini_err", sa.REAL(), nullable=True),
        sa.Column("vsini_is_limit", sa.Boolean(), nullable=True),
        sa.Column("broadening", sa.REAL(), nullable=True),
        sa.Column("mg_fe", sa.REAL(), nullable=True),
        sa.Column("mg_fe_err", sa.REAL(), nullable=True),
        sa.Column("ca_fe", sa.REAL(), nullable=True),
        sa.Column("ca_fe_err", sa.REAL(), nullable=True),
        sa.Column("teff_stat_err", sa.REAL(), nullable=True),
        sa.Column("logg_stat_err", sa.REAL(), nullable=True),
        sa.Column("feh_stat_err", sa.REAL(), nullable=True),
        sa.Column("teff_per_logg", sa.REAL(), nullable=True),
        sa.Column("feh_per_logg", sa.REAL(), nullable=True),
        sa.Column("n_segments", sa.Integer(), nullable=True),
        sa.Column("rv", sa.REAL(), nullable=True),
        sa.Column("rv_err", sa.REAL(), nullable=True),
        sa.Column("rv_stat_err", sa.REAL(), nullable=True),
        sa.Column("shift", sa.REAL(), nullable=True),
        sa.Column("teff", sa.REAL(), nullable=True),
        sa.Column("teff_err", sa.REAL(), nullable=True),
        sa.Column("logg", sa.REAL(), nullable=True),
        sa.Column("logg_err", sa.REAL(), nullable=True),
        sa.Column("feh", sa.REAL(), nullable=True),
        sa.Column("feh_err", sa.REAL(), nullable=True),
        sa.Column("chi2", sa.REAL(), nullable=True),
        sa.Column("flags", sa.Integer(), nullable=False),
        sa.CheckConstraint(
            "teff IS NOT NULL OR flags <> 0", name=op.f("uves_parameters_flagged_if_empty")
        ),
        sa.ForeignKeyConstraint(["spectrum_id"], ["store.spectra.spectrum_id"]),
        sa.ForeignKeyConstraint(["version"], ["store.versions.version"]),
        sa.PrimaryKeyConstraint("version", "spectrum_id"),
        schema="store",
    )
    # Compressing noise would halve the speed of storing it, and ANALYZE would read it for nothing.
    arrays = [("spectrum_data", name) for name in ("flux", "flux_err", "coverage", "continuum")]
    for table, column in [*arrays, ("grids", "wavelength"), ("candidate_runs", "state")]:
        op.execute(f"ALTER TABLE store.{table} ALTER {column} SET STORAGE EXTERNAL")
        op.execute(f"ALTER TABLE store.{table} ALTER {column} SET STATISTICS 0")
    # A table never analysed is taken to hold thousands of rows: all of a small survey's spectra.
    op.execute("ANALYZE store.superseded")
