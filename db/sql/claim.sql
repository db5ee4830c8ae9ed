-- Takes a batch of free spectra or, if the next in line is a suspect, that one alone.
-- One that a worker died on goes to the back, so that deaths from outside spread thinly.
WITH free AS (
    SELECT spectrum_id, deaths, attempts >= %(alone_after)s AS suspect
    FROM store.queue
    WHERE version = %(version)s AND worker IS NULL
    ORDER BY spectrum_id LIMIT %(size)s
    FOR UPDATE SKIP LOCKED
), next AS (
    SELECT * FROM free ORDER BY deaths, NOT suspect, spectrum_id LIMIT 1
)
UPDATE store.queue SET worker = %(worker)s, attempts = attempts + 1
WHERE version = %(version)s AND spectrum_id = ANY(ARRAY(
    SELECT free.spectrum_id FROM free, next
    WHERE free.spectrum_id = next.spectrum_id OR NOT (free.suspect OR next.suspect)))
RETURNING spectrum_id
