-- Brings inputs, and their rivals for a shot, in line with the files that hold them.
-- Returns those that changed, and whether each came or went.
WITH scope AS (
    SELECT unnest(%(ids)s::bigint[]) AS input_id
    UNION
    SELECT rival.input_id FROM store.shots AS s JOIN store.shots AS rival USING (shot_id)
    WHERE s.input_id = ANY(%(ids)s::bigint[])
), held AS (
    SELECT DISTINCT ON (input_id) input_id, path, stated_at, modified_ns
    FROM store.files JOIN scope USING (input_id)
    WHERE input_id NOT IN (SELECT input_id FROM store.withdrawn_inputs
                           JOIN store.withdrawals USING (withdrawal_id) WHERE reinstated_at IS NULL)
    ORDER BY input_id, stated_at DESC NULLS LAST, modified_ns DESC, path
), ranked AS (
    SELECT held.*, shot_id IS NULL OR 1 = row_number() OVER (
               PARTITION BY shot_id, cube_ifu
               ORDER BY vac.reduction_order(data_release) DESC, modified_ns DESC, path) AS wins
    FROM held LEFT JOIN store.shots USING (input_id)
), wanted AS (
    SELECT input_id, i.is_current AS was_current, coalesce(wins, false) AS is_current,
           coalesce(r.path, i.path) AS path, r.stated_at, r.modified_ns
    FROM scope JOIN store.inputs AS i USING (input_id) LEFT JOIN ranked AS r USING (input_id)
)
UPDATE store.inputs AS i
SET (is_current, path, stated_at, modified_ns) = (w.is_current, w.path, w.stated_at, w.modified_ns)
FROM wanted AS w
WHERE w.input_id = i.input_id AND (i.is_current, i.path, i.stated_at, i.modified_ns)
      IS DISTINCT FROM (w.is_current, w.path, w.stated_at, w.modified_ns)
RETURNING i.input_id, i.kind, w.is_current <> w.was_current
