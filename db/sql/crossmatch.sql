-- The stars within a radius [arcsec] of each target. OFFSET 0 keeps each look-up on the index.
SELECT t.target, {schema}.separation(found.ra, found.dec, t.ra, t.dec) AS separation, found.*
FROM unnest(%(target)b::integer[], %(ra)b::float8[], %(dec)b::float8[]) AS t (target, ra, "dec"),
     {schema}.cone_ranges(t.ra, t.dec, %(radius)s) AS r, LATERAL (
    SELECT * FROM {schema}.stars AS s
    WHERE floor(s.dec * 60)::integer = r.zone AND s.ra BETWEEN r.ra_min AND r.ra_max
      AND {schema}.separation(s.ra, s.dec, t.ra, t.dec) <= %(radius)s
    OFFSET 0) AS found
