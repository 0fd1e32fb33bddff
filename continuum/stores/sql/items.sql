-- The keys of adapter items in a range, oldest first, without those that have expired by $5.
-- name: item_keys
SELECT e.key FROM continuum_entries e
JOIN continuum_states s ON s.namespace = e.namespace AND s.id = e.id AND s.layer = e.layer
WHERE e.namespace = $1 AND e.owner = $2 AND e.key >= $3 AND e.key < $4 AND e.layer = 0
  AND e.kind IN ('store_item', 'session_item') AND (s.expires_at IS NULL OR s.expires_at > $5)
ORDER BY e.position + 0, e.id;
