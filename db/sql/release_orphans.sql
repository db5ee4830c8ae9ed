-- Frees what a dead worker held. Only a death on a unit that was tried alone counts against it.
WITH killers AS (
    DELETE FROM store.queue
    WHERE worker = %(worker)s AND attempts > %(alone_after)s AND deaths + 1 >= %(max_deaths)s
    RETURNING version, unit_id
), failed AS (
    INSERT INTO store.failures (version, unit_id, reason) SELECT *, %(reason)s FROM killers
)
UPDATE store.queue SET worker = NULL, deaths = deaths + (attempts > %(alone_after)s)::integer
WHERE worker = %(worker)s AND (version, unit_id) NOT IN (TABLE killers)
