-- Derives anew the sources of some inputs, and some others. Returns those that changed.
-- The lists in double braces are filled in with the columns of values.
WITH scope AS MATERIALIZED (
    SELECT source_id FROM store.gaia_rows WHERE input_id = ANY(%(inputs)b::bigint[])
    UNION SELECT unnest(%(sources)b::bigint[])
), given AS MATERIALIZED (
    SELECT r.*, modified_ns, path, count(*) OVER (PARTITION BY source_id, r.gaia_release) AS rivals
    FROM store.gaia_rows AS r JOIN scope USING (source_id)
    LEFT JOIN store.inputs USING (input_id) WHERE is_current IS NOT false
), removed AS (
    DELETE FROM store.gaia_sources WHERE (source_id, gaia_release) IN (
        SELECT source_id, gaia_release FROM store.gaia_sources JOIN scope USING (source_id)
        EXCEPT SELECT source_id, gaia_release FROM given)
    RETURNING source_id
), merged AS (
    INSERT INTO store.gaia_sources AS held (source_id, gaia_release, {{columns}})
    SELECT source_id, gaia_release, {{columns}} FROM given WHERE rivals = 1
    UNION ALL
    SELECT source_id, gaia_release, {{newest}} FROM given WHERE rivals > 1 GROUP BY 1, 2
    ON CONFLICT (source_id, gaia_release) DO UPDATE SET ({{columns}}) = ({{excluded}})
    WHERE ({{held}}) IS DISTINCT FROM ({{excluded}}) RETURNING source_id
)
SELECT ARRAY(TABLE removed UNION ALL TABLE merged)
