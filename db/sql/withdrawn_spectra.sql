-- Each withdrawal in force, with the spectra that it keeps out: every description of what was
-- withdrawn, and any other extraction of a withdrawn spectrum's star from its shot.
WITH in_force AS (SELECT * FROM store.withdrawals WHERE reinstated_at IS NULL), named AS (
    SELECT withdrawal_id, spectrum_id FROM in_force WHERE spectrum_id IS NOT NULL
    UNION ALL
    SELECT withdrawal_id, g.spectrum_id FROM in_force JOIN store.withdrawn_inputs USING (withdrawal_id)
    JOIN store.inputs USING (input_id) JOIN store.sightings AS g USING (input_id)
    WHERE NOT is_export
)
SELECT withdrawal_id, o.spectrum_id
FROM named JOIN store.spectra AS s USING (spectrum_id) JOIN store.spectra AS o USING (observation)
UNION
SELECT withdrawal_id, o.spectrum_id
FROM in_force JOIN store.spectra AS s USING (spectrum_id) JOIN store.spectra AS o USING (shot_id)
WHERE o.name = s.name OR vac.separation(o.ra, o.dec, s.ra, s.dec) < 0.3
