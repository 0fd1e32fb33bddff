-- Who holds entries now. A durable entry past its tier's own TTL is cold, and so still held.

-- name: holding_namespaces
SELECT n.namespace, EXISTS (
    SELECT 1 FROM continuum_states s
    WHERE s.namespace = n.namespace
      AND (s.expires_at IS NULL OR s.expires_at > $1 OR (s.life = 'tier' AND s.layer = 0))
)
FROM continuum_namespaces n;

-- name: holding_profiles
SELECT DISTINCT e.profile FROM continuum_entries e
JOIN continuum_states s ON s.namespace = e.namespace AND s.id = e.id AND s.layer = e.layer
WHERE e.namespace = $1 AND e.layer = 0
  AND (s.expires_at IS NULL OR s.expires_at > $2 OR s.life = 'tier');
