-- Looks at a whole store: samples, order and soundness.

-- Ids are hashes, so the lowest ones are an even sample, and the same one each time.
-- name: lowest_ids
SELECT id FROM continuum_states
WHERE namespace = $1 AND layer = 0 AND heat || '' = ANY($2) AND ($3 = 1 OR owner || '' = ANY($4))
ORDER BY id LIMIT $5;

-- An owner of scope `persistent` is one profile, which wrote all of its entries.
-- name: hot_loads
SELECT s.owner, max(CASE WHEN e.scope = 'persistent' THEN e.profile END), count(*),
       sum(CASE WHEN length(e.record) < $2 THEN length(e.record) ELSE $2 END)
FROM continuum_states s
JOIN continuum_entries e ON e.namespace = s.namespace AND e.id = s.id AND e.layer = s.layer
WHERE s.namespace = $1 AND s.layer = 0 AND s.heat = 'hot'
GROUP BY s.owner;

-- name: newest_ids.postgres
SELECT id FROM (SELECT DISTINCT unnest($2::text[]) AS value) wanted, LATERAL (
    SELECT position, id FROM continuum_entries WHERE namespace = $1 AND owner = wanted.value
    ORDER BY position OFFSET 0) found
ORDER BY position DESC, id DESC;

-- name: newest_ids.sqlite
SELECT id FROM continuum_entries WHERE namespace = $1 AND owner = ANY($2)
ORDER BY position DESC, id DESC;

-- name: gone_ids
SELECT id FROM continuum_states s
WHERE namespace = $1 AND expires_at IS NOT NULL AND expires_at <= $2
  AND (layer = 1 OR life <> 'tier') AND NOT EXISTS (
    SELECT 1 FROM continuum_states d
    WHERE d.namespace = s.namespace AND d.id = s.id AND d.layer = 0
      AND (d.expires_at IS NULL OR d.expires_at > $2 OR d.life = 'tier'));

-- name: engine_version.sqlite
SELECT 'SQLite ' || sqlite_version();

-- name: engine_version.postgres
SELECT 'Postgres ' || split_part(current_setting('server_version'), ' ', 1)
    || coalesce((SELECT ', pgvector ' || extversion FROM pg_extension WHERE extname = 'vector'), '');

-- name: file_damage.sqlite
SELECT quick_check FROM pragma_quick_check WHERE quick_check <> 'ok';

-- name: unpaired_rows
SELECT (SELECT count(*) FROM continuum_entries e WHERE NOT EXISTS (
            SELECT 1 FROM continuum_states s
            WHERE s.namespace = e.namespace AND s.id = e.id AND s.layer = e.layer))
     + (SELECT count(*) FROM continuum_states s WHERE NOT EXISTS (
            SELECT 1 FROM continuum_entries e
            WHERE s.namespace = e.namespace AND s.id = e.id AND s.layer = e.layer));
