-- Ranges of declination zone (one arcminute) and RA that together hold a cone.
CREATE FUNCTION {schema}.cone_ranges(ra float8, "dec" float8, radius_arcsec float8)
RETURNS TABLE (zone integer, ra_min float8, ra_max float8)
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT generate_series(floor(greatest($2 - $3 / 3600, -90) * 60)::integer,
                           floor(least($2 + $3 / 3600, 90) * 60)::integer),
           span.ra_min, span.ra_max
    FROM (SELECT $1 - 360 * floor($1 / 360) AS centre,
                 CASE WHEN abs($2) + $3 / 3600 < 89.999
                      THEN asind(sind($3 / 3600) / cosd($2)) + 1e-9 END AS half) AS cone,
    LATERAL (VALUES (coalesce(centre - half, 0), coalesce(centre + half, 360)),
                    (centre - half + 360, centre + half + 360),
                    (centre - half - 360, centre + half - 360)) AS span (ra_min, ra_max)
    WHERE span.ra_max >= 0 AND span.ra_min <= 360
$$;

CREATE FUNCTION {schema}.separation(ra1 float8, dec1 float8, ra2 float8, dec2 float8)
RETURNS float8 LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT 7200 * asind(sqrt(CASE WHEN $1 + $2 + $3 + $4 IS NOT NULL THEN least(1,
        sind(($2 - $4) / 2) ^ 2 + cosd($2) * cosd($4) * sind(($1 - $3) / 2) ^ 2) END))
$$;
COMMENT ON FUNCTION {schema}.separation IS 'The angle between two positions [arcsec]';
