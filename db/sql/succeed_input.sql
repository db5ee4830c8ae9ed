-- A file has gone from one input to another. A withdrawal follows it. So do the file's copies, if
-- only the settings or the Gaia rows behind its reading have changed.
WITH copies AS (
    UPDATE store.files SET input_id = %(new)s WHERE input_id = %(old)s AND %(is_same_file)s
)
INSERT INTO store.withdrawn_inputs (input_id, withdrawal_id)
SELECT %(new)s, withdrawal_id FROM store.withdrawn_inputs JOIN store.withdrawals USING (withdrawal_id)
WHERE input_id = %(old)s AND reinstated_at IS NULL
ON CONFLICT DO NOTHING
