-- Whether the connection that `name_session` numbered is open. A member's cannot pass for it.
CREATE FUNCTION vac.is_alive(session bigint) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM pg_stat_get_activity(NULL) WHERE application_name = 'fibrecat ' || $1
                   AND has_schema_privilege(usesysid, 'store', 'USAGE'))
$$;

-- Text with the folders taken out of its absolute paths, unless an operator is the reader.
CREATE FUNCTION vac.without_folders(words text) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN has_schema_privilege('store', 'USAGE')
                     AND current_setting('fibrecat.publishing', true) IS DISTINCT FROM 'on' THEN $1
                ELSE regexp_replace($1, '(?<![^\s''"(=])/((?!: | /)[^\n])*/', '', 'g') END
$$;

-- HETDEX's releases in their order. PDR1 came from HDR5, and HDR2.1 is known by its layout.
CREATE FUNCTION vac.reduction_order(data_release text) RETURNS integer[] LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN $1 ~ '^hdr\d' THEN string_to_array(substr($1, 4), '.')::integer[]
                WHEN $1 ~ '^pdr\d' THEN ARRAY[4 + substr($1, 4, 1)::integer]
                ELSE ARRAY[2, 99] END
$$;
