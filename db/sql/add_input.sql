-- Gaia ids in a file stay of the release that was active when it, or a copy, was first ingested.
INSERT INTO store.inputs (kind, path, checksum, settings, is_export, ids_release)
VALUES (%(kind)s, %(path)s, %(checksum)s, %(settings)s, %(is_export)s, coalesce(
    (SELECT ids_release FROM store.inputs WHERE input_id = %(previous)s),
    (SELECT min(ids_release) FROM store.files JOIN store.inputs USING (input_id)
     WHERE signature = %(signature)s),
    (SELECT gaia_release FROM store.gaia_releases WHERE is_active)))
RETURNING input_id
