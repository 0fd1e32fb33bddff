-- Entries that wait for background work or for a sweep.

-- name: todo
SELECT id FROM continuum_states WHERE namespace = $1 AND todo <> 0 AND todo = ANY($2) LIMIT $3;

-- name: count_todo
SELECT count(*) FROM continuum_states WHERE namespace = $1 AND todo <> 0 AND todo = ANY($2);

-- name: namespaces_with_todo
SELECT n.namespace FROM continuum_namespaces n WHERE EXISTS (
    SELECT 1 FROM continuum_states s
    WHERE s.namespace = n.namespace AND s.todo <> 0 AND s.todo = ANY($1) ORDER BY s.todo);

-- name: lapsed
SELECT id FROM continuum_states
WHERE namespace = $1 AND expires_at IS NOT NULL AND expires_at <= $2 ORDER BY expires_at LIMIT $3;

-- name: expiring
SELECT id FROM continuum_states
WHERE namespace = $1 AND expires_at IS NOT NULL AND expires_at > $2 AND life <> 'tier'
ORDER BY expires_at LIMIT $3;

-- name: drafts
SELECT id FROM continuum_states WHERE namespace = $1 AND layer = 1 ORDER BY read_at LIMIT $2;
