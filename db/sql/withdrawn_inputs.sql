SELECT input_id FROM store.withdrawn_inputs JOIN store.withdrawals USING (withdrawal_id)
WHERE reinstated_at IS NULL
