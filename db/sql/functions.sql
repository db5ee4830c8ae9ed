-- OFFSET 0 makes the planner look up each range in the index, whatever its estimates say.
-- So one plan serves every call, and planning would take ten times as long as a small search.
CREATE FUNCTION {schema}.cone(ra float8, "dec" float8, radius_arcsec float8)
RETURNS SETOF {schema}.stars LANGUAGE sql STABLE PARALLEL SAFE
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
    SELECT found.* FROM {schema}.cone_ranges($1, $2, $3) AS r, LATERAL (
        SELECT * FROM {schema}.stars AS s
        WHERE floor(s.dec * 60)::integer = r.zone AND s.ra BETWEEN r.ra_min AND r.ra_max
          AND {schema}.separation(s.ra, s.dec, $1, $2) <= $3
        OFFSET 0) AS found
$$;
COMMENT ON FUNCTION {schema}.cone IS 'The stars within a radius [arcsec] of a position [deg]';

CREATE FUNCTION {schema}.has_flag(flags integer, name text)
RETURNS boolean LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE AS $$
DECLARE
    mask integer := (SELECT f.value FROM {schema}.flag_names AS f WHERE f.name = upper($2));
BEGIN
    IF mask IS NULL THEN
        RAISE 'there is no flag called %; see flag_names', $2;
    END IF;
    RETURN $1 & mask <> 0;
END
$$;
COMMENT ON FUNCTION {schema}.has_flag IS 'Whether the named flag is set';

CREATE FUNCTION {schema}.flag_list(flags integer)
RETURNS text[] LANGUAGE sql STABLE STRICT PARALLEL SAFE AS $$
    SELECT ARRAY(SELECT name FROM {schema}.flag_names WHERE $1 & value <> 0 ORDER BY value)
$$;
COMMENT ON FUNCTION {schema}.flag_list IS 'The names of the flags that are set';
