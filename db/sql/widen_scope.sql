-- Adds to `scope` the other descriptions of its observations, and the other parts of its exposures.
WITH exposures AS MATERIALIZED (
    SELECT exposure FROM store.sightings JOIN scope USING (spectrum_id) WHERE exposure IS NOT NULL
    UNION SELECT exposure FROM store.chosen JOIN scope USING (spectrum_id) WHERE exposure IS NOT NULL
)
INSERT INTO scope
SELECT spectrum_id FROM store.spectra
WHERE observation IN (SELECT observation FROM store.spectra JOIN scope USING (spectrum_id))
UNION SELECT spectrum_id FROM store.sightings WHERE exposure IN (TABLE exposures)
UNION SELECT spectrum_id FROM store.chosen WHERE exposure IN (TABLE exposures)
EXCEPT TABLE scope
