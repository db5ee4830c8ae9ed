-- From the rows of schema 0001 to those of 0002. `keys` and `star_keys` come from Python.
UPDATE spectra AS s
SET observation = k.observation, description = k.description, object_key = n.object_key
FROM keys AS k JOIN spectra AS same USING (spectrum_id) LEFT JOIN star_keys AS n USING (object)
WHERE k.spectrum_id = s.spectrum_id;
ALTER TABLE spectra ALTER observation SET NOT NULL, ALTER description SET NOT NULL;
CREATE INDEX ON spectra (observation);
CREATE INDEX ON spectra (object_key) WHERE object_key IS NOT NULL;
UPDATE labels AS l SET object_key = n.object_key FROM star_keys AS n WHERE n.object = l.object;

UPDATE versions SET unit = 'spectrum', source_checksum = revision, settled_for = NULL,
    results = CASE analysis WHEN 'rv' THEN 'radial_velocities' WHEN 'uves' THEN 'uves_parameters' END;
ALTER TABLE versions ALTER unit SET NOT NULL, ALTER source_checksum SET NOT NULL;

-- A plain run over a file undid what an option had stated. Go back to the reading that knew more.
UPDATE files AS f SET input_id = best.input_id
FROM inputs AS i JOIN (
    SELECT DISTINCT ON (checksum) checksum, input_id FROM inputs WHERE kind = 'uves'
    ORDER BY checksum, (settings ->> 'first_wavelength')::numeric, settings ->> 'frame' = 'unknown',
             settings ->> 'resolving_power' IS NULL, settings ->> 'object' IS NULL, input_id DESC
) AS best USING (checksum)
WHERE i.input_id = f.input_id AND f.kind = 'uves';
-- Options were not recorded, only their effect, from which the next ingest works them out.
UPDATE files AS f
SET modified_ns = extract(epoch FROM i.ingested_at) * 1e9,
    stated_at = CASE WHEN f.kind = 'uves' THEN i.ingested_at END,
    stated = CASE WHEN f.kind <> 'uves' THEN '{}' ELSE jsonb_build_object(
        'as_read', i.settings || jsonb_build_object('checksum', i.checksum, 'objects', ARRAY(
            SELECT settings ->> 'object' FROM inputs
            WHERE checksum = i.checksum AND kind = 'uves' ORDER BY input_id DESC))) END,
    signature = CASE WHEN f.kind IN ('uves', 'spectra') THEN encode(first.observation, 'hex')
                     WHEN f.kind <> 'hetdex' THEN i.checksum END
FROM inputs AS i LEFT JOIN (
    SELECT DISTINCT ON (input_id) input_id, observation FROM spectra ORDER BY input_id, spectrum_id
) AS first USING (input_id)
WHERE i.input_id = f.input_id;

-- Both commands for spectra now share one record of files, and a survey's name has no letter case.
CREATE TEMP TABLE renamed ON COMMIT DROP AS
SELECT kind AS former, CASE WHEN kind = 'uves' THEN 'spectra' ELSE coalesce((
    SELECT kind FROM inputs WHERE lower(kind) = lower(kinds.kind) ORDER BY input_id LIMIT 1), kind)
    END AS latter
FROM (SELECT DISTINCT kind FROM files) AS kinds;
DELETE FROM files WHERE (kind, path) IN (
    SELECT kind, path FROM (
        SELECT kind, path, row_number() OVER (
            PARTITION BY latter, path
            ORDER BY input_id IS NULL, stated_at DESC NULLS LAST, input_id DESC) AS place
        FROM files JOIN renamed ON former = kind) AS ranked
    WHERE place > 1);
UPDATE files SET kind = latter FROM renamed WHERE former = kind;
UPDATE inputs AS i SET kind = first.kind
FROM (SELECT DISTINCT ON (lower(kind)) kind FROM inputs ORDER BY lower(kind), input_id) AS first
WHERE lower(first.kind) = lower(i.kind) AND first.kind <> i.kind;
UPDATE labels AS l SET survey = substr(i.kind, length('labels ') + 1) FROM inputs AS i
WHERE i.input_id = l.input_id AND i.kind <> 'labels ' || l.survey;
UPDATE files AS f SET input_id = same.latest
FROM (SELECT input_id, max(input_id) OVER (PARTITION BY kind, checksum) AS latest FROM inputs
      WHERE starts_with(kind, 'labels ')) AS same
WHERE same.input_id = f.input_id AND same.latest <> f.input_id;

-- Gaia rows belong to a file if it is the only one that they can have come from.
INSERT INTO gaia_rows
SELECT g.*, sole.input_id FROM gaia_sources AS g LEFT JOIN (
    SELECT kind, max(input_id) AS input_id FROM inputs GROUP BY kind HAVING count(DISTINCT path) = 1
) AS sole ON sole.kind = 'gaia ' || g.gaia_release
         AND sole.input_id IN (SELECT input_id FROM files)
         AND g.gaia_release NOT IN (SELECT DISTINCT gaia_release FROM gaia_tiles);

-- Links did not record whether a file had given the id. An input's ids are of the release in
-- which it has most links. They count as given, unless a mended Gaia file may have left them stale.
CREATE TEMP TABLE old_links ON COMMIT DROP AS
SELECT spectrum_id, NULL::bigint AS label_id, input_id, ra, gaia_release, source_id
FROM spectrum_links JOIN spectra USING (spectrum_id)
UNION ALL
SELECT NULL, label_id, input_id, ra, gaia_release, source_id
FROM label_links JOIN labels USING (label_id);
UPDATE inputs AS i SET ids_release = coalesce(
    (SELECT gaia_release FROM shots WHERE input_id = i.input_id), most.gaia_release)
FROM (SELECT DISTINCT ON (input_id) input_id, gaia_release FROM old_links AS k GROUP BY 1, 2
      ORDER BY input_id, count(*) DESC,
               (SELECT min(input_id) FROM inputs WHERE kind = 'gaia ' || k.gaia_release)) AS most
WHERE most.input_id = i.input_id;
CREATE TEMP TABLE given ON COMMIT DROP AS
SELECT spectrum_id, label_id, source_id, CASE WHEN kind = 'hetdex' THEN gaia_release END AS release
FROM old_links AS k JOIN inputs AS i ON (i.input_id, ids_release) = (k.input_id, gaia_release)
WHERE kind = 'hetdex' OR kind <> 'uves' AND (
    ra IS NULL
    OR 'gaia ' || gaia_release NOT IN (SELECT kind FROM inputs WHERE NOT is_current)
    OR NOT EXISTS (SELECT FROM gaia_sources AS g
                   WHERE (g.source_id, g.gaia_release) = (k.source_id, k.gaia_release)));

INSERT INTO sightings (input_id, spectrum_id, name, exposure, given_id, given_release)
SELECT input_id, spectrum_id, name, exposure, source_id, release
FROM spectra LEFT JOIN given USING (spectrum_id) WHERE second_input_id IS NULL;
INSERT INTO chosen
SELECT s.spectrum_id, input_id, second_input_id, name, exposure, given.source_id, release,
       k.source_id, true
FROM spectra AS s LEFT JOIN given USING (spectrum_id)
LEFT JOIN spectrum_links AS k ON k.spectrum_id = s.spectrum_id
      AND k.gaia_release = (SELECT gaia_release FROM gaia_releases WHERE is_active)
WHERE NOT EXISTS (SELECT FROM superseded AS o WHERE o.spectrum_id = s.spectrum_id);
DROP TABLE spectrum_links, superseded;
ALTER TABLE spectra DROP exposure;

UPDATE labels AS l SET given_id = source_id FROM given WHERE given.label_id = l.label_id;
DELETE FROM label_links
WHERE gaia_release IS DISTINCT FROM (SELECT gaia_release FROM gaia_releases WHERE is_active);
ALTER TABLE label_links DROP gaia_release, ADD PRIMARY KEY (label_id);
DELETE FROM parallax_solutions
WHERE gaia_release IS DISTINCT FROM (SELECT gaia_release FROM gaia_releases WHERE is_active);
ALTER TABLE parallax_solutions DROP gaia_release, ADD PRIMARY KEY (version, spectrum_id),
    ADD evidence text NOT NULL DEFAULT '';
ALTER TABLE parallax_solutions ALTER evidence DROP DEFAULT,
    ALTER teff_plx DROP NOT NULL, ALTER teff_plx_err DROP NOT NULL, ALTER logg_plx DROP NOT NULL,
    ALTER logg_plx_err DROP NOT NULL, ALTER feh_plx DROP NOT NULL, ALTER feh_plx_err DROP NOT NULL;

-- A map is up to date if it was so before, until its spectra or labels next change.
UPDATE candidate_runs AS r
SET grounds = concat_ws(' ', rv_version, (SELECT count(*) FROM failures WHERE version = rv_version), 0)
WHERE grounds = (
    SELECT md5(concat((SELECT gaia_release FROM gaia_releases WHERE is_active),
                      string_agg(input_id::text, ' ' ORDER BY input_id)))
    FROM inputs WHERE is_current AND starts_with(kind, 'labels '));

INSERT INTO members
SELECT rolname, coalesce((
    SELECT substring(array_to_string(setconfig, ' ') FROM 'statement_timeout=(\d+)s')::integer
    FROM pg_db_role_setting JOIN pg_database AS d ON d.oid = setdatabase
    WHERE setrole = r.oid AND datname = current_database()), 300)
FROM pg_auth_members JOIN pg_roles AS r ON r.oid = member
WHERE roleid = to_regrole(quote_ident(left(current_database(), 50) || '_members'))
  AND NOT has_schema_privilege(r.oid, 'store', 'USAGE')
ON CONFLICT DO NOTHING;

INSERT INTO unsettled (subject, ids)
SELECT 'inputs', array_agg(input_id) FROM inputs HAVING count(*) > 0;
ANALYZE inputs, files, spectra, sightings, chosen, labels, label_links, gaia_rows;
RESET search_path;
