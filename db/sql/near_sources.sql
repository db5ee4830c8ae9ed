-- The `targets` whose links a change of some sources may affect: those that name or are linked to
-- one, those that lie near one, and those that have only an id, which has not led to itself.
SELECT id FROM targets WHERE linked = ANY(%(ids)s::bigint[])
UNION SELECT id FROM targets WHERE given_id = ANY(%(ids)s::bigint[])
UNION SELECT id FROM targets WHERE ra IS NULL AND given_id IS DISTINCT FROM linked
UNION
SELECT near.id FROM store.gaia_sources AS g, vac.cone_ranges(g.ra, g.dec,
         CASE WHEN abs(pmra) + abs(pmdec) > 300 THEN %(fast)s ELSE %(slow)s END) AS r,
     LATERAL (SELECT id FROM targets AS t
              WHERE floor(t.dec * 60)::integer = r.zone AND t.ra BETWEEN r.ra_min AND r.ra_max
              OFFSET 0) AS near
WHERE g.source_id = ANY(%(ids)s::bigint[])
