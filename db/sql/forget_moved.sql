-- Drops the paths in `gone` whose input, spectra or shot some file that is still there also holds.
WITH present AS MATERIALIZED (
    SELECT DISTINCT input_id, is_export FROM store.files JOIN store.inputs USING (input_id)
    WHERE files.kind = %(kind)s AND files.path <> ALL(%(gone)s)
), lost AS MATERIALIZED (
    SELECT input_id, is_export FROM store.files JOIN store.inputs USING (input_id)
    WHERE files.kind = %(kind)s AND files.path = ANY(%(gone)s)
    EXCEPT TABLE present
), held_elsewhere AS (
    SELECT input_id FROM lost JOIN store.shots AS s USING (input_id)
    WHERE EXISTS (
        SELECT FROM store.shots AS o JOIN present USING (input_id)
        WHERE (o.shot_id, o.data_release) = (s.shot_id, s.data_release)
          AND o.cube_ifu IS NOT DISTINCT FROM s.cube_ifu)
    UNION
    SELECT g.input_id FROM lost JOIN store.sightings AS g USING (input_id)
    JOIN store.spectra AS s USING (spectrum_id)
    WHERE %(kind)s = 'spectra'
    GROUP BY g.input_id
    HAVING bool_and(EXISTS (
        SELECT FROM store.spectra AS o JOIN store.sightings AS h USING (spectrum_id)
        WHERE o.observation = s.observation AND (
            h.input_id IN (SELECT input_id FROM present WHERE NOT is_export)
            OR lost.is_export AND h.input_id IN (SELECT input_id FROM present))))
)
DELETE FROM store.files WHERE kind = %(kind)s AND path = ANY(%(gone)s)
   AND (input_id IS NULL
        OR input_id NOT IN (SELECT input_id FROM lost EXCEPT TABLE held_elsewhere))
RETURNING input_id
