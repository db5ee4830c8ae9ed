-- Unpacks what db/packing.py has packed.
CREATE VIEW {schema}.spectrum_data AS
SELECT d.spectrum_id,
       coalesce(g.wavelength,
                ARRAY(SELECT (g.start + g.step * generate_series(0, g.n_pixels - 1))::real)
       ) AS wavelength,
       d.flux,
       CASE WHEN d.err_runs IS NULL THEN d.flux_err
            ELSE ARRAY(SELECT unnest(array_fill(error, ARRAY[length]))
                       FROM unnest(d.flux_err, d.err_runs) AS run (error, length))
       END AS flux_err,
       d.coverage, d.continuum
FROM {schema}.spectra
JOIN store.spectrum_data AS d USING (spectrum_id)
JOIN store.grids AS g USING (grid_id);
