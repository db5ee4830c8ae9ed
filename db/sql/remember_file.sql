-- What a path was last found to hold. A null leaves what was known of it.
INSERT INTO store.files (kind, path, stamp, state, reason, input_id, signature, modified_ns, stated,
                         stated_at)
VALUES (%(kind)s, %(path)s, %(stamp)s, %(state)s, %(reason)s, %(input_id)s, %(signature)s,
        %(modified_ns)s, %(stated)s, %(stated_at)s)
ON CONFLICT (kind, path) DO UPDATE
SET stamp = excluded.stamp, state = excluded.state, reason = excluded.reason,
    input_id = coalesce(excluded.input_id, files.input_id),
    signature = coalesce(excluded.signature, files.signature),
    modified_ns = coalesce(excluded.modified_ns, files.modified_ns),
    stated = CASE WHEN excluded.stated_at IS NULL THEN files.stated ELSE excluded.stated END,
    stated_at = coalesce(excluded.stated_at, files.stated_at)
