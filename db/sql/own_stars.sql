-- The analysed stars of a limited release. It starts with those of which it has every spectrum.
CREATE TEMP TABLE stars (LIKE store.stars INCLUDING INDEXES) ON COMMIT DROP;
CREATE TEMP TABLE star_spectra (LIKE vac.star_spectra) ON COMMIT DROP;
CREATE TEMP TABLE star_abundances (LIKE vac.star_abundances) ON COMMIT DROP;
INSERT INTO pg_temp.stars
SELECT t.* FROM store.stars AS t JOIN vac.stars USING (version, source_id, n_spectra)
JOIN (SELECT source_id, count(*) AS n_spectra FROM {schema}.spectra GROUP BY 1) AS own
USING (source_id, n_spectra);
ANALYZE pg_temp.stars;
INSERT INTO pg_temp.star_spectra
SELECT * FROM vac.star_spectra WHERE source_id IN (SELECT source_id FROM pg_temp.stars);
INSERT INTO pg_temp.star_abundances
SELECT * FROM vac.star_abundances WHERE source_id IN (SELECT source_id FROM pg_temp.stars);
CREATE INDEX ON pg_temp.star_spectra (source_id)
