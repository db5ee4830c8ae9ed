-- The rows of the Gaia sources in `scope`, as `shown_stars` holds them. LATERAL keeps to the indexes.
-- A limited release runs this query over its own tables, so that its stars agree with its spectra.
-- A star's own row `t` shows only while it is up to date. Until then `v` stands in.
SELECT g.source_id, g.gaia_release, g.ref_epoch, g.ra, g.ra_err, g.dec, g.dec_err, g.pmra,
       g.pmra_err, g.pmdec, g.pmdec_err, g.parallax, g.parallax_err, g.ruwe, g.phot_g_mean_mag,
       g.bp_rp,
       coalesce(t.n_spectra, v.n_spectra) AS n_spectra, coalesce(t.snr, v.snr) AS snr,
       coalesce(t.n_rv, v.n_rv) AS n_rv, coalesce(t.rv, v.rv) AS rv,
       coalesce(t.rv_err, v.rv_err) AS rv_err,
       coalesce(t.rv_variable, v.rv_variable) AS rv_variable, coalesce(t.teff, v.teff) AS teff,
       coalesce(t.teff_err, v.teff_err) AS teff_err, coalesce(t.logg, v.logg) AS logg,
       coalesce(t.logg_err, v.logg_err) AS logg_err, coalesce(t.feh, v.feh) AS feh,
       coalesce(t.feh_err, v.feh_err) AS feh_err,
       coalesce(t.parameter_origin, v.parameter_origin) AS parameter_origin,
       coalesce(t.p_metal_poor, mapped.p_metal_poor) AS p_metal_poor,
       coalesce(t.is_candidate, mapped.is_candidate) AS is_candidate,
       coalesce(t.feh_is_limit, v.feh_is_limit) AS feh_is_limit, t.c_fe_is_limit,
       t.alpha_fe, t.alpha_fe_err, t.c_fe, t.c_fe_err, t.distance, t.distance_err, t.a_g, t.a_g_err,
       t.mass, t.mass_err, t.v_r, t.v_r_err, t.v_phi, t.v_phi_err, t.v_z, t.v_z_err, t.l_z,
       t.l_z_err, t.energy, t.energy_err, t.eccentricity, t.eccentricity_err, t.z_max, t.z_max_err,
       coalesce(t.flags, {provisional}) AS flags, t.version, t.parallax_zero_point,
       g.parallax_pmra_corr, g.parallax_pmdec_corr, g.pmra_pmdec_corr, g.nu_eff_used_in_astrometry,
       g.pseudocolour
FROM ({scope}) AS scope, LATERAL (
    SELECT * FROM store.gaia_sources WHERE source_id = scope.source_id
       AND gaia_release = (SELECT gaia_release FROM store.gaia_releases WHERE is_active)
       AND EXISTS (SELECT FROM {schema}.spectra WHERE source_id = scope.source_id)
    OFFSET 0
) AS g LEFT JOIN LATERAL (
    SELECT * FROM {analysed} AS t
    WHERE t.source_id = g.source_id
      AND version = (SELECT version FROM store.versions WHERE analysis = 'stars' AND is_current)
      AND NOT EXISTS (SELECT FROM store.queue WHERE (version, unit_id) = (t.version, g.source_id))
      AND NOT EXISTS (SELECT FROM store.failures WHERE (version, unit_id) = (t.version, g.source_id))
    OFFSET 0
) AS t ON true LEFT JOIN LATERAL (
    SELECT * FROM ({visits} OFFSET 0) AS summary WHERE t.source_id IS NULL OFFSET 0
) AS v ON true LEFT JOIN LATERAL (
    SELECT p_metal_poor, is_candidate FROM {schema}.spectra AS s, LATERAL (
        SELECT * FROM store.candidates WHERE spectrum_id = s.spectrum_id
           AND run_id = (SELECT max(run_id) FROM store.candidate_runs
                         JOIN store.versions USING (version) WHERE is_current)
        OFFSET 0) AS c
    WHERE t.p_metal_poor IS NULL AND s.source_id = g.source_id AND p_metal_poor IS NOT NULL
    ORDER BY snr DESC LIMIT 1
) AS mapped ON true
