-- One row for each Gaia source with a spectrum among `spectra`. LATERAL keeps look-ups on indexes.
-- A release runs this same query over its own tables, so that its stars agree with its spectra.
SELECT g.source_id, g.gaia_release, g.ref_epoch, g.ra, g.ra_err, g.dec, g.dec_err, g.pmra,
       g.pmra_err, g.pmdec, g.pmdec_err, g.parallax, g.parallax_err, g.ruwe, g.phot_g_mean_mag,
       g.bp_rp, v.n_spectra, v.snr, v.n_rv, v.rv::real,
       -- Visits that disagree widen the error. The part that they share does not average down.
       sqrt(greatest(1, v.chi2 / v.dof) * v.own_variance + v.shared_err ^ 2)::real AS rv_err,
       -- χ² beyond its 99.9th percentile (Wilson & Hilferty 1931)
       v.chi2 > v.dof * (1 - 2 / (9 * v.dof) + 3.09 * sqrt(2 / (9 * v.dof))) ^ 3 AS rv_variable,
       v.best[3] AS teff, v.best[4] AS teff_err, v.best[5] AS logg, v.best[6] AS logg_err,
       v.best[7] AS feh, v.best[8] AS feh_err,
       (ARRAY['uves', 'rv'])[v.best[1]::integer] AS parameter_origin,
       v.p_metal_poor
FROM store.gaia_sources AS g, LATERAL (
    SELECT count(*)::integer AS n_spectra, max(s.snr) AS snr, count(m.weight)::integer AS n_rv,
           sum(m.weight * m.rv) / sum(m.weight) AS rv,
           sum(m.weight * m.rv ^ 2) - sum(m.weight * m.rv) ^ 2 / sum(m.weight) AS chi2,
           nullif(greatest(count(m.weight) - 1, 0), 0)::float8 AS dof,
           sum(m.weight ^ 2 * e.own) / sum(m.weight) ^ 2 AS own_variance,
           sum(m.weight * sqrt(e.shared + coalesce(z.zero_point_err, 0) ^ 2)) / sum(m.weight)
               AS shared_err,
           -- Arrays sort by their first elements: high resolution first, then the highest S/N.
           min(CASE WHEN u.flags = 0 THEN
                        ARRAY[1, -s.snr, u.teff, u.teff_err, u.logg, u.logg_err, u.feh, u.feh_err]
                    WHEN r.flags = 0 THEN
                        ARRAY[2, -s.snr, r.teff, r.teff_err, r.logg, r.logg_err, r.feh, r.feh_err]
               END) AS best,
           (max(ARRAY[s.snr, c.p_metal_poor]) FILTER (WHERE c.p_metal_poor IS NOT NULL))[2]
               AS p_metal_poor
    FROM {schema}.spectra AS s
    LEFT JOIN store.radial_velocities AS r ON r.spectrum_id = s.spectrum_id AND r.flags = 0
          AND r.version = (SELECT version FROM store.versions WHERE analysis = 'rv' AND is_current)
    LEFT JOIN store.uves_parameters AS u ON u.spectrum_id = s.spectrum_id AND u.flags = 0
          AND u.version = (SELECT version FROM store.versions WHERE analysis = 'uves' AND is_current)
    LEFT JOIN store.candidates AS c ON c.spectrum_id = s.spectrum_id
          AND c.run_id = (SELECT max(run_id) FROM store.candidate_runs
                          JOIN store.versions USING (version) WHERE is_current)
    LEFT JOIN store.zero_points AS z
           ON z.instrument = s.instrument AND z.version = coalesce(r.version, u.version),
    LATERAL (
        SELECT coalesce(r.rv_stat_err, u.rv_stat_err) ^ 2 + coalesce(z.error_floor, 0) ^ 2 AS own,
               coalesce(r.rv_err ^ 2 - r.rv_stat_err ^ 2, u.rv_err ^ 2 - u.rv_stat_err ^ 2) AS shared
    ) AS e, LATERAL (
        SELECT coalesce(r.rv, u.rv)::float8 - coalesce(z.zero_point, 0) AS rv,
               CASE WHEN coalesce(r.rv, u.rv) IS NOT NULL THEN 1 / (e.own + e.shared) END AS weight
    ) AS m
    WHERE s.source_id = g.source_id
) AS v
WHERE g.gaia_release = (SELECT gaia_release FROM store.gaia_releases WHERE is_active)
  AND v.n_spectra > 0
