CREATE VIEW {schema}.spectrum_data AS
SELECT d.spectrum_id, g.wavelength, d.flux, d.flux_err, d.coverage, d.continuum
FROM {schema}.spectra
JOIN store.spectrum_data AS d USING (spectrum_id)
JOIN store.grids AS g USING (grid_id);
