-- The mean velocity of the visits of Gaia source `g`, and the parameters of its best one.
WITH visits AS MATERIALIZED (
    SELECT s.snr, s.resolution, f.*, z.zero_point, z.zero_point_err,
           f.rv_stat_err ^ 2 + coalesce(z.error_floor, 0) ^ 2 AS own,
           f.rv_err ^ 2 - f.rv_stat_err ^ 2 AS shared
    FROM {schema}.spectra AS s LEFT JOIN LATERAL (
        SELECT 'rv' AS parameter_origin, version, flags, rv, rv_err, rv_stat_err,
               teff, teff_err, logg, logg_err, feh, feh_err, feh_is_limit
        FROM store.radial_velocities WHERE spectrum_id = s.spectrum_id AND s.resolution = 'low'
         AND version = (SELECT version FROM store.versions WHERE analysis = 'rv' AND is_current)
        UNION ALL
        SELECT 'uves', version, flags, rv, rv_err, rv_stat_err,
               teff, teff_err, logg, logg_err, feh, feh_err, false
        FROM store.uves_parameters WHERE spectrum_id = s.spectrum_id AND s.resolution = 'high'
         AND version = (SELECT version FROM store.versions WHERE analysis = 'uves' AND is_current)
    ) AS f ON true
    LEFT JOIN store.zero_points AS z ON (z.instrument, z.version) = (s.instrument, f.version)
    WHERE s.source_id = g.source_id
), combined AS (
    SELECT count(*)::integer AS n_spectra, max(snr) AS snr, count(weight)::integer AS n_rv,
           sum(weight * velocity) / sum(weight) AS rv,
           sum(weight * velocity ^ 2) - sum(weight * velocity) ^ 2 / sum(weight) AS chi2,
           nullif(greatest(count(weight) - 1, 0), 0)::float8 AS dof,
           sum(weight ^ 2 * own) / sum(weight) ^ 2 AS own_variance,
           sum(weight * sqrt(shared + coalesce(zero_point_err, 0) ^ 2)) / sum(weight) AS shared_err
    FROM visits, LATERAL (
        SELECT rv::float8 - coalesce(zero_point, 0) AS velocity,
               CASE WHEN rv IS NOT NULL AND flags & {spoils_velocity} = 0
                    THEN 1 / (own + shared) END AS weight) AS weighted
), best AS (
    SELECT teff, teff_err, logg, logg_err, feh, feh_err, feh_is_limit, parameter_origin
    FROM visits WHERE flags = 0 ORDER BY resolution = 'high' DESC, snr DESC LIMIT 1
)
SELECT n_spectra, snr, n_rv, rv::real,
       -- Visits that disagree widen the error. The part that they share does not average down.
       sqrt(greatest(1, chi2 / dof) * own_variance + shared_err ^ 2)::real AS rv_err,
       -- χ² beyond its 99.9th percentile (Wilson & Hilferty 1931)
       chi2 > dof * (1 - 2 / (9 * dof) + 3.09 * sqrt(2 / (9 * dof))) ^ 3 AS rv_variable, best.*
FROM combined LEFT JOIN best ON true
