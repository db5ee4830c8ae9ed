CREATE VIEW vac.inputs AS
SELECT input_id, kind, vac.without_folders(path) AS path, checksum, settings, is_current, ingested_at
FROM store.inputs;

CREATE VIEW vac.withdrawals AS
SELECT withdrawal_id, vac.without_folders(path) AS path, spectrum_id, s.name,
       vac.without_folders(reason) AS reason, withdrawn_by, withdrawn_at, reinstated_by, reinstated_at
FROM store.withdrawals LEFT JOIN store.spectra AS s USING (spectrum_id);

CREATE VIEW vac.runs AS
SELECT run_id, command, host, run_by, started_at, ended_at,
       coalesce(outcome, CASE WHEN vac.is_alive(session) THEN 'running' ELSE 'killed' END) AS outcome,
       vac.without_folders(changes) AS changes
FROM store.runs;

CREATE VIEW vac.versions AS
SELECT version, analysis, is_current, revision, settings, model_checksum, physics, code_version,
       libraries, created_at, source_checksum, is_retired
FROM store.versions;

CREATE VIEW vac.spectra AS
SELECT spectrum_id, c.name, s.object, s.instrument, c.source_id, s.shot_id, s.ra, s.dec, s.mjd,
       s.snr, s.coverage, s.contamination, s.resolution, s.resolving_power, s.frame, s.barycorr,
       s.flags, c.input_id, c.second_input_id
FROM store.chosen AS c JOIN store.spectra AS s USING (spectrum_id)
WHERE c.is_current;

CREATE VIEW vac.shots AS
SELECT DISTINCT ON (shot_id)
       shot_id, ra, "dec", position_angle, max(radius) OVER shot AS radius, mjd,
       (SELECT count(DISTINCT ifu)::integer FROM store.footprints
        JOIN store.shots AS part USING (input_id) JOIN store.inputs AS i USING (input_id)
        WHERE part.shot_id = s.shot_id AND i.is_current) AS n_ifus,
       throughput, recorded_seeing, seeing, offset_east, offset_north, data_release, sky,
       corrections, missing_corrections, gaia_release,
       bool_and(gaia_complete) OVER shot AS gaia_complete
FROM store.shots AS s JOIN store.inputs USING (input_id)
WHERE is_current
WINDOW shot AS (PARTITION BY shot_id)
ORDER BY shot_id, cube_ifu NULLS FIRST;

CREATE VIEW vac.footprints AS
SELECT DISTINCT ON (s.shot_id, f.ifu) s.shot_id, f.ifu, f.ra, f.dec, f.input_id
FROM store.footprints AS f JOIN store.shots AS s USING (input_id) JOIN store.inputs USING (input_id)
WHERE is_current
ORDER BY s.shot_id, f.ifu, s.cube_ifu NULLS FIRST;

-- A star that two products of a shot both hold has the match of the one that gave its spectrum.
CREATE VIEW vac.matches AS
SELECT DISTINCT ON (s.shot_id, m.source_id)
       s.shot_id, m.source_id, s.gaia_release, m.n_fibres, m.separation, m.coverage, m.spectrum_id,
       m.dropped
FROM store.matches AS m JOIN store.shots AS s USING (input_id) JOIN store.inputs AS i USING (input_id)
LEFT JOIN store.chosen AS c USING (spectrum_id)
WHERE i.is_current AND (m.spectrum_id IS NULL OR c.is_current)
ORDER BY s.shot_id, m.source_id, m.spectrum_id, s.cube_ifu NULLS FIRST;

CREATE VIEW vac.matched_fibres AS
SELECT s.shot_id, m.source_id, m.fibre_id, m.separation
FROM store.matched_fibres AS m
JOIN store.shots AS s USING (input_id) JOIN store.inputs USING (input_id)
WHERE is_current;

CREATE VIEW vac.labels AS
SELECT label_id, l.survey, l.name, l.object, k.source_id, l.group, l.ra, l.dec, l.snr, l.rv,
       l.rv_err, l.teff, l.teff_err, l.logg, l.logg_err, l.feh, l.feh_err, input_id
FROM store.labels AS l JOIN store.inputs AS i USING (input_id)
LEFT JOIN store.label_links AS k USING (label_id)
WHERE i.is_current;

-- Each spectrum's best label from each survey. A position counts only for spectra that have no
-- Gaia source; for the others, ids have already decided. Among equals, the newest file wins.
CREATE VIEW vac.spectrum_labels AS
SELECT DISTINCT ON (spectrum_id, survey) spectrum_id, survey, label_id
FROM (
    SELECT s.spectrum_id, l.survey, l.label_id, 1::float8 AS rank
    FROM vac.spectra AS s JOIN vac.labels AS l USING (name)
    UNION ALL
    SELECT s.spectrum_id, l.survey, l.label_id, 2
    FROM vac.spectra AS s JOIN vac.labels AS l USING (source_id)
    UNION ALL
    SELECT spectrum_id, l.survey, l.label_id, 3
    FROM store.spectra JOIN store.chosen USING (spectrum_id) JOIN store.labels AS l USING (object_key)
    WHERE is_current
    UNION ALL
    SELECT s.spectrum_id, l.survey, l.label_id, 4 + vac.separation(s.ra, s.dec, l.ra, l.dec)
    FROM vac.spectra AS s, vac.cone_ranges(s.ra, s.dec, 1.5) AS r, LATERAL (
        SELECT * FROM vac.labels AS l
        WHERE floor(l.dec * 60)::integer = r.zone AND l.ra BETWEEN r.ra_min AND r.ra_max
        OFFSET 0) AS l
    WHERE s.source_id IS NULL AND s.ra IS NOT NULL
      AND vac.separation(s.ra, s.dec, l.ra, l.dec) <= 1.5
) AS pairs
JOIN (SELECT label_id, modified_ns, checksum FROM store.labels JOIN store.inputs USING (input_id)
      WHERE is_current) AS origins USING (label_id)
ORDER BY spectrum_id, survey, rank, modified_ns DESC, checksum, label_id DESC;

CREATE VIEW vac.all_radial_velocities AS
SELECT s.spectrum_id, s.name, s.source_id, s.shot_id, r.rv, r.rv_err, r.rv_stat_err,
       s.barycorr, r.shift, r.teff, r.teff_err, r.logg, r.logg_err, r.feh, r.feh_err, r.chi2,
       s.snr, coalesce(g.bp_rp > 0.8::real AND g.bp_rp < 2.0, false) AS in_paper_sample,
       r.flags, r.version, r.feh_is_limit, r.alpha_fe, r.alpha_fe_err, r.c_fe, r.c_fe_err,
       r.c_fe_is_limit, r.spectral_class
FROM store.radial_velocities AS r
JOIN vac.spectra AS s USING (spectrum_id)
LEFT JOIN store.gaia_sources AS g
       ON g.source_id = s.source_id
      AND g.gaia_release = (SELECT gaia_release FROM store.gaia_releases WHERE is_active);

CREATE VIEW vac.radial_velocities AS
SELECT * FROM vac.all_radial_velocities
WHERE version = (SELECT version FROM store.versions WHERE analysis = 'rv' AND is_current);

CREATE VIEW vac.all_uves_parameters AS
SELECT s.spectrum_id, s.name, s.object, s.source_id, u.rv, u.rv_err, u.rv_stat_err,
       s.barycorr, u.shift, u.teff, u.teff_err, u.logg, u.logg_err, u.feh, u.feh_err,
       u.vmic, u.vmic_err, u.vsini, u.vsini_err,
       u.vsini_is_limit, u.broadening, u.mg_fe, u.mg_fe_err, u.ca_fe, u.ca_fe_err,
       u.teff_stat_err, u.logg_stat_err, u.feh_stat_err, p.teff_plx, p.teff_plx_err, p.logg_plx,
       p.logg_plx_err, p.feh_plx, p.feh_plx_err, u.n_segments, u.chi2, s.snr, u.flags, u.version,
       u.feh_lte, u.veiling
FROM store.uves_parameters AS u
JOIN vac.spectra AS s USING (spectrum_id)
LEFT JOIN store.parallax_solutions AS p
       ON (p.version, p.spectrum_id) = (u.version, u.spectrum_id);

CREATE VIEW vac.uves_parameters AS
SELECT * FROM vac.all_uves_parameters
WHERE version = (SELECT version FROM store.versions WHERE analysis = 'uves' AND is_current);

CREATE VIEW vac.all_solutions AS
SELECT spectrum_id, version, solution FROM store.radial_velocities
UNION ALL SELECT spectrum_id, version, solution FROM store.uves_parameters;

CREATE VIEW vac.abundances AS
SELECT spectrum_id, s.name, s.source_id, element, x_fe, x_fe_err, n_lines, is_limit, nlte, a.flags,
       version
FROM store.abundances AS a JOIN vac.spectra AS s USING (spectrum_id)
WHERE version = (SELECT version FROM store.versions WHERE analysis = 'uves' AND is_current);

CREATE VIEW vac.line_abundances AS
SELECT spectrum_id, s.name, s.source_id, element, species, wavelength, excitation, x_fe, x_fe_err,
       1 AS n_lines, is_limit, nlte, nlte_correction, a.flags, version
FROM store.line_abundances AS a JOIN vac.spectra AS s USING (spectrum_id)
WHERE version = (SELECT version FROM store.versions WHERE analysis = 'uves' AND is_current);

CREATE VIEW vac.candidate_runs AS
SELECT run_id, version, rv_version, n_spectra, n_labelled, label_origin, metal_poor_share,
       created_at
FROM store.candidate_runs;

CREATE VIEW vac.all_candidates AS
SELECT s.spectrum_id, s.name, s.source_id, c.x, c.y, c.p_metal_poor, c.is_candidate,
       c.neighbour_spectrum_id, c.neighbour_feh, c.flags, latest.version, c.run_id
FROM (SELECT version, max(run_id) AS run_id FROM store.candidate_runs GROUP BY version) AS latest
JOIN store.candidates AS c USING (run_id)
JOIN vac.spectra AS s USING (spectrum_id);

CREATE VIEW vac.candidates AS
SELECT * FROM vac.all_candidates
WHERE version = (SELECT version FROM store.versions WHERE analysis = 'candidates' AND is_current);

CREATE VIEW vac.zero_points AS
SELECT version, instrument, zero_point, zero_point_err, error_floor, n_reference, n_repeats,
       n_fields
FROM store.zero_points JOIN store.versions USING (version)
WHERE is_current;

CREATE VIEW vac.survey_offsets AS
SELECT version, instrument, survey, survey_offset, survey_offset_err, n_reference, n_fields, is_used
FROM store.survey_offsets JOIN store.versions USING (version)
WHERE is_current;

CREATE VIEW vac.failures AS
SELECT s.spectrum_id, coalesce(s.name, f.unit_id::text) AS name, v.analysis, version,
       vac.without_folders(f.reason) AS reason
FROM store.failures AS f JOIN store.versions AS v USING (version)
LEFT JOIN store.chosen AS s ON s.spectrum_id = f.unit_id AND v.unit = 'spectrum';

CREATE VIEW vac.stars AS TABLE store.shown_stars;

CREATE VIEW vac.star_spectra AS
SELECT source_id, spectrum_id, in_rv, in_parameters, version
FROM store.star_spectra JOIN store.shown_stars USING (version, source_id);

CREATE VIEW vac.star_abundances AS
SELECT source_id, element, x_fe, x_fe_err, is_limit, a.n_spectra, version
FROM store.star_abundances AS a JOIN store.shown_stars USING (version, source_id);
