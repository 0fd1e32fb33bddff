-- Entries, their states, tombstones, history and sources.

-- name: key_states
SELECT e.id, e.layer, e.record, s.state, 0, 0
FROM continuum_entries e
JOIN continuum_states s ON s.namespace = e.namespace AND s.id = e.id AND s.layer = e.layer
WHERE e.namespace = $1 AND e.id = ANY($2)
UNION ALL
SELECT id, 2, NULL, NULL, stamp, draft_stamp FROM continuum_floors
WHERE namespace = $1 AND id = ANY($2)
UNION ALL
SELECT profile, 3, NULL, NULL, cycle, 0 FROM continuum_cycles
WHERE namespace = $1 AND profile = ANY($3);

-- name: put_entry
INSERT INTO continuum_entries VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
ON CONFLICT (namespace, id, layer) DO UPDATE SET
    position = excluded.position, version = excluded.version, kind = excluded.kind,
    profile = excluded.profile, session = excluded.session, record = excluded.record;

-- name: put_state
INSERT INTO continuum_states VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
ON CONFLICT (namespace, id, layer) DO UPDATE SET
    tier = excluded.tier, heat = excluded.heat, life = excluded.life,
    expires_at = excluded.expires_at, read_at = excluded.read_at, review = excluded.review,
    todo = excluded.todo, state = excluded.state;

-- name: drop_entry
DELETE FROM continuum_entries WHERE namespace = $1 AND id = $2 AND layer = $3;

-- name: drop_state
DELETE FROM continuum_states WHERE namespace = $1 AND id = $2 AND layer = $3;

-- name: put_floor
INSERT INTO continuum_floors VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (namespace, id) DO UPDATE SET
    stamp = excluded.stamp, draft_stamp = excluded.draft_stamp, at = excluded.at;

-- name: drop_owner_floors
DELETE FROM continuum_floors WHERE namespace = $1 AND owner = $2;

-- name: trim_floors
DELETE FROM continuum_floors WHERE namespace = $1 AND stamp = 0 AND at < $2;

-- name: put_history
INSERT INTO continuum_history VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING;

-- name: drop_history
DELETE FROM continuum_history WHERE namespace = $1 AND id = $2;

-- name: history
SELECT id, record FROM continuum_history WHERE namespace = $1 AND id = ANY($2) ORDER BY version;

-- name: history_at
SELECT record FROM continuum_history INDEXED BY continuum_history_time
WHERE namespace = $1 AND owner = ANY($2) AND valid_to > $3 AND valid_from <= $3;

-- name: put_source
INSERT INTO continuum_sources VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: drop_sources
DELETE FROM continuum_sources WHERE namespace = $1 AND id = $2;

-- name: derived
SELECT source, id FROM continuum_sources WHERE namespace = $1 AND source = ANY($2);
