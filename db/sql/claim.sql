-- Takes a batch of free units or, if the next in line is a suspect, that one alone.
-- One that a worker died on goes to the back, so that deaths from outside spread thinly.
WITH free AS (
    SELECT unit_id, deaths, attempts >= %(alone_after)s AS suspect
    FROM store.queue
    WHERE version = %(version)s AND worker IS NULL
    ORDER BY unit_id LIMIT %(size)s
    FOR UPDATE SKIP LOCKED
), next AS (
    SELECT * FROM free ORDER BY deaths, NOT suspect, unit_id LIMIT 1
)
UPDATE store.queue SET worker = %(worker)s, attempts = attempts + 1
WHERE version = %(version)s AND unit_id = ANY(ARRAY(
    SELECT free.unit_id FROM free, next
    WHERE free.unit_id = next.unit_id OR NOT (free.suspect OR next.suspect)))
RETURNING unit_id
