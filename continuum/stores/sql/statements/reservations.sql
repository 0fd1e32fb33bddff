-- The room that writes under a quota reserve: see `engine/quotas.py`.

-- If nothing has been reserved since $2, what is still unsettled was a dead process's.
-- name: settled_room
INSERT INTO continuum_namespaces AS n (namespace) VALUES ($1) ON CONFLICT (namespace) DO UPDATE SET
    settled_entries = CASE WHEN n.reserved_at < $2 THEN n.reserved_entries ELSE n.settled_entries END,
    settled_bytes = CASE WHEN n.reserved_at < $2 THEN n.reserved_bytes ELSE n.settled_bytes END
RETURNING settled_entries, settled_bytes;

-- name: reserve_room
UPDATE continuum_namespaces
SET reserved_entries = reserved_entries + $2, reserved_bytes = reserved_bytes + $3, reserved_at = $6
WHERE namespace = $1 AND reserved_entries + $2 <= $4 AND reserved_bytes + $3 <= $5 RETURNING 1;

-- name: settle_room
UPDATE continuum_namespaces SET
    settled_entries = CASE WHEN settled_entries + $2 < reserved_entries
                           THEN settled_entries + $2 ELSE reserved_entries END,
    settled_bytes = CASE WHEN settled_bytes + $3 < reserved_bytes
                         THEN settled_bytes + $3 ELSE reserved_bytes END
WHERE namespace = $1;
