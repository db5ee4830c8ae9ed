-- The sighting that stands for each observation in `scope`: from the newest reduction, then under
-- the latest statement, then from the newest file. An export never stands in for its original.
CREATE TEMP TABLE wanted ON COMMIT DROP AS
SELECT DISTINCT ON (s.observation)
       spectrum_id, g.input_id, NULL::integer AS second_input_id, g.name, g.exposure, g.given_id,
       g.given_release, g.unfit, s.observation
FROM scope JOIN store.spectra AS s USING (spectrum_id)
JOIN store.sightings AS g USING (spectrum_id)
JOIN store.inputs AS i ON i.input_id = g.input_id
LEFT JOIN store.shots ON shots.input_id = g.input_id
WHERE i.is_current AND NOT (i.is_export AND (
    SELECT count(*) > 0 FROM store.spectra AS o JOIN store.inputs AS origin USING (input_id)
    WHERE o.observation = s.observation AND NOT origin.is_export AND origin.checksum <> i.checksum))
ORDER BY s.observation, shots.input_id IS NULL, vac.reduction_order(data_release) DESC,
         i.stated_at DESC NULLS LAST, i.modified_ns DESC, i.path, spectrum_id;
ANALYZE wanted
