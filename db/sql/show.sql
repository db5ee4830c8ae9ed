-- Makes chosen spectra current, except that a star has one spectrum in a shot: from the newest
-- reduction, then from fibres before a cube, and from our extraction before another's.
WITH scope AS (
    SELECT unnest(%(ids)s::bigint[]) AS spectrum_id
    UNION
    SELECT spectrum_id FROM store.spectra WHERE shot_id IN (
        SELECT shot_id FROM store.spectra WHERE spectrum_id = ANY(%(ids)s::bigint[]))
), ranked AS (
    SELECT spectrum_id, s.resolution, s.shot_id IS NULL OR 1 = row_number() OVER (
               PARTITION BY s.shot_id, coalesce(c.source_id::text, c.name)
               ORDER BY shots.input_id IS NULL, vac.reduction_order(data_release) DESC,
                        cube_ifu IS NOT NULL, i.is_export, i.modified_ns DESC, i.path, s.snr DESC
           ) AS wins
    FROM scope JOIN store.chosen AS c USING (spectrum_id) JOIN store.spectra AS s USING (spectrum_id)
    JOIN store.inputs AS i ON i.input_id = c.input_id
    LEFT JOIN store.shots ON shots.input_id = c.input_id
)
UPDATE store.chosen AS c SET is_current = wins FROM ranked
WHERE ranked.spectrum_id = c.spectrum_id AND is_current <> wins
RETURNING c.spectrum_id, resolution, c.source_id, wins
