-- Takes a current input's rows as they are, if no source is held in the range of their ids.
-- So it is with a first extract, and with each of Gaia's bulk files. Returns the ids, or none.
WITH span AS (
    SELECT min(source_id) AS first, max(source_id) AS last, min(gaia_release) AS release
    FROM store.gaia_rows WHERE input_id = %(input)s
), added AS (
    INSERT INTO store.gaia_sources (source_id, gaia_release, {{columns}})
    SELECT source_id, gaia_release, {{columns}} FROM store.gaia_rows
    WHERE input_id = %(input)s AND (
        SELECT source_id FROM store.gaia_sources WHERE gaia_release = (SELECT release FROM span)
           AND source_id BETWEEN (SELECT first FROM span) AND (SELECT last FROM span)
        ORDER BY source_id LIMIT 1) IS NULL
    RETURNING source_id
)
SELECT ARRAY(TABLE added)
