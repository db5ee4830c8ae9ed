-- What `targets` can be linked by. An id is looked for in its own release, or else, if the file
-- does not state that, in any. From another release it gives only a position. EDR3's ids are DR3's.
, active AS (SELECT replace(gaia_release, 'edr3', 'dr3') AS release FROM store.gaia_releases WHERE is_active)
SELECT id, input_id, visit, radius, linked,
       CASE WHEN home.release = (TABLE active) THEN given_id END AS known_id,
       CASE WHEN home.release IS NULL AND (given_release IS NULL OR presumed = (TABLE active))
            THEN given_id END AS unknown_id,
       coalesce(t.ra, home.ra) AS ra, coalesce(t.dec, home.dec) AS "dec",
       CASE WHEN t.ra IS NULL THEN home.ref_epoch ELSE since END AS since,
       CASE WHEN t.ra IS NULL THEN home.ref_epoch ELSE until END AS until
FROM targets AS t JOIN store.inputs AS i USING (input_id),
     replace(coalesce(given_release, ids_release), 'edr3', 'dr3') AS presumed
LEFT JOIN LATERAL (
    SELECT ra, "dec", ref_epoch, release
    FROM store.gaia_sources AS g, replace(g.gaia_release, 'edr3', 'dr3') AS release
    WHERE source_id = given_id AND (given_release IS NULL OR release = presumed)
    ORDER BY release = presumed DESC, release = (TABLE active) DESC, release DESC LIMIT 1
) AS home ON true
WHERE %s OR id = ANY(%b::bigint[])
