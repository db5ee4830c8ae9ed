-- Each current spectrum of some stars, with its current fit and its instrument's zero point.
SELECT s.source_id, s.spectrum_id, s.instrument, s.resolution = 'high', s.snr, s.barycorr,
       coalesce(z.zero_point, 0), coalesce(z.zero_point_err, 0), f.flags, f.rv, f.rv_err,
       teff, teff_err, logg, logg_err, feh, feh_err, alpha_fe, alpha_fe_err, c_fe, c_fe_err,
       feh_is_limit, c_fe_is_limit
FROM {schema}.spectra AS s LEFT JOIN LATERAL (
    SELECT version, flags, rv, rv_err, teff, teff_err, logg, logg_err, feh, feh_err,
           alpha_fe, alpha_fe_err, c_fe, c_fe_err, feh_is_limit, c_fe_is_limit
    FROM store.radial_velocities WHERE spectrum_id = s.spectrum_id
     AND version = (SELECT version FROM store.versions WHERE analysis = 'rv' AND is_current)
    UNION ALL
    SELECT version, flags, rv, rv_err, teff, teff_err, logg, logg_err, feh, feh_err,
           (mg_fe + ca_fe) / 2, (mg_fe_err + ca_fe_err) / 2, NULL, NULL, false, NULL
    FROM store.uves_parameters WHERE spectrum_id = s.spectrum_id
     AND version = (SELECT version FROM store.versions WHERE analysis = 'uves' AND is_current)
) AS f ON true
LEFT JOIN store.zero_points AS z ON (z.instrument, z.version) = (s.instrument, f.version)
WHERE s.source_id = ANY(%b::bigint[]) ORDER BY s.mjd, s.name
