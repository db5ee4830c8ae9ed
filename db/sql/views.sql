CREATE VIEW vac.inputs AS
SELECT input_id, kind, path, checksum, settings, is_current, ingested_at FROM store.inputs;

CREATE VIEW vac.versions AS
SELECT version, analysis, is_current, revision, settings, model_checksum, physics, code_version,
       libraries, created_at
FROM store.versions;

CREATE VIEW vac.spectra AS
SELECT s.spectrum_id, s.name, s.object, s.instrument, k.source_id, s.shot_id, s.ra, s.dec, s.mjd,
       s.snr, s.coverage, s.contamination, s.resolution, s.resolving_power, s.frame, s.barycorr,
       s.flags, s.input_id, s.second_input_id
FROM store.spectra AS s
LEFT JOIN store.spectrum_links AS k
       ON k.spectrum_id = s.spectrum_id
      AND k.gaia_release = (SELECT gaia_release FROM store.gaia_releases WHERE is_active)
WHERE NOT EXISTS (SELECT FROM store.superseded AS old WHERE old.spectrum_id = s.spectrum_id);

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
ORDER BY s.shot_id, f.ifu, f.input_id DESC;

CREATE VIEW vac.matches AS
SELECT s.shot_id, m.source_id, s.gaia_release, m.n_fibres, m.separation, m.coverage, m.spectrum_id,
       m.dropped
FROM store.matches AS m JOIN store.shots AS s USING (input_id) JOIN store.inputs USING (input_id)
WHERE is_current
  AND NOT EXISTS (SELECT FROM store.superseded AS old WHERE old.spectrum_id = m.spectrum_id);

CREATE VIEW vac.matched_fibres AS
SELECT s.shot_id, m.source_id, m.fibre_id, m.separation
FROM store.matched_fibres AS m
JOIN store.shots AS s USING (input_id) JOIN store.inputs USING (input_id)
WHERE is_current;

CREATE VIEW vac.labels AS
SELECT l.label_id, l.survey, l.name, l.object, k.source_id, l.group, l.ra, l.dec, l.snr, l.rv,
       l.rv_err, l.teff, l.teff_err, l.logg, l.logg_err, l.feh, l.feh_err, l.input_id
FROM store.labels AS l
JOIN store.inputs AS i ON i.input_id = l.input_id AND i.is_current
LEFT JOIN store.label_links AS k
       ON k.label_id = l.label_id
      AND k.gaia_release = (SELECT gaia_release FROM store.gaia_releases WHERE is_active);

-- Each spectrum's best label from each survey. A position counts only for spectra that have no
-- Gaia source; for the others, ids have already decided.
CREATE VIEW vac.spectrum_labels AS
SELECT DISTINCT ON (spectrum_id, survey) spectrum_id, survey, label_id
FROM (
    SELECT s.spectrum_id, l.survey, l.label_id, 1::float8 AS rank
    FROM vac.spectra AS s JOIN vac.labels AS l USING (name)
    UNION ALL
    SELECT s.spectrum_id, l.survey, l.label_id, 2
    FROM vac.spectra AS s JOIN vac.labels AS l USING (source_id)
    UNION ALL
    SELECT s.spectrum_id, l.survey, l.label_id, 3
    FROM vac.spectra AS s JOIN vac.labels AS l
      ON regexp_replace(lower(s.object), '[^a-z0-9+]', '', 'g')
       = regexp_replace(lower(l.object), '[^a-z0-9+]', '', 'g')
    WHERE s.object IS NOT NULL AND l.object IS NOT NULL
    UNION ALL
    SELECT s.spectrum_id, l.survey, l.label_id, 4 + vac.separation(s.ra, s.dec, l.ra, l.dec)
    FROM vac.spectra AS s, vac.cone_ranges(s.ra, s.dec, 1.5) AS r, LATERAL (
        SELECT * FROM vac.labels AS l
        WHERE floor(l.dec * 60)::integer = r.zone AND l.ra BETWEEN r.ra_min AND r.ra_max
        OFFSET 0) AS l
    WHERE s.source_id IS NULL AND s.ra IS NOT NULL
      AND vac.separation(s.ra, s.dec, l.ra, l.dec) <= 1.5
) AS pairs
ORDER BY spectrum_id, survey, rank, label_id DESC;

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
       p.logg_plx_err, p.feh_plx, p.feh_plx_err, u.n_segments, u.chi2, s.snr, u.flags, u.version
FROM store.uves_parameters AS u
JOIN vac.spectra AS s USING (spectrum_id)
LEFT JOIN store.parallax_solutions AS p
       ON (p.version, p.spectrum_id) = (u.version, u.spectrum_id)
      AND p.gaia_release = (SELECT gaia_release FROM store.gaia_releases WHERE is_active);

CREATE VIEW vac.uves_parameters AS
SELECT * FROM vac.all_uves_parameters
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
SELECT version, instrument, zero_point, zero_point_err, error_floor, n_reference, n_repeats
FROM store.zero_points JOIN store.versions USING (version)
WHERE is_current;

CREATE VIEW vac.failures AS
SELECT spectrum_id, s.name, v.analysis, version, f.reason
FROM store.failures AS f JOIN store.spectra AS s USING (spectrum_id)
JOIN store.versions AS v USING (version);
