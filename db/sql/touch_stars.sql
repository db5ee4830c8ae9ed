-- Queues stars afresh under one version, whether they were finished, claimed or had failed.
WITH forgiven AS (
    DELETE FROM store.failures WHERE version = %(version)s AND unit_id = ANY(%(ids)s::bigint[])
), without_spectra AS (
    DELETE FROM store.queue WHERE version = %(version)s AND unit_id = ANY(%(ids)s::bigint[])
       AND unit_id NOT IN (SELECT source_id FROM vac.spectra WHERE source_id = ANY(%(ids)s::bigint[]))
)
INSERT INTO store.queue (version, unit_id)
SELECT DISTINCT %(version)s::integer, source_id FROM vac.spectra
WHERE source_id = ANY(%(ids)s::bigint[]) ORDER BY source_id
ON CONFLICT (version, unit_id) DO UPDATE SET worker = NULL, attempts = 0, deaths = 0
