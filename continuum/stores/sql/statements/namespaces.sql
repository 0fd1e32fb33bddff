-- Namespaces, who holds entries in them, and their counts of moves.
-- A durable entry past its tier's own TTL is cold, and so still held.

-- name: register_namespace
INSERT INTO continuum_namespaces (namespace) VALUES ($1) ON CONFLICT DO NOTHING;

-- name: watch
INSERT INTO continuum_namespaces (namespace, watched_until) VALUES ($1, $2)
ON CONFLICT (namespace) DO UPDATE SET watched_until = excluded.watched_until;

-- name: set_draft_bytes
UPDATE continuum_namespaces SET draft_bytes = $2 WHERE namespace = $1;

-- name: draft_bytes
SELECT draft_bytes FROM continuum_namespaces WHERE namespace = $1;

-- name: namespaces
SELECT namespace FROM continuum_namespaces ORDER BY namespace;

-- The order keeps Postgres from looking for the first row in the whole table.
-- name: holding_namespaces
SELECT n.namespace, EXISTS (
    SELECT 1 FROM continuum_states s
    WHERE s.namespace = n.namespace
      AND (s.expires_at IS NULL OR s.expires_at > $1 OR (s.life = 'tier' AND s.layer = 0))
    ORDER BY s.id
)
FROM continuum_namespaces n;

-- name: holding_profiles
SELECT DISTINCT e.profile FROM continuum_entries e
JOIN continuum_states s ON s.namespace = e.namespace AND s.id = e.id AND s.layer = e.layer
WHERE e.namespace = $1 AND e.layer = 0
  AND (s.expires_at IS NULL OR s.expires_at > $2 OR s.life = 'tier');

-- name: owners
SELECT DISTINCT owner FROM continuum_states WHERE namespace = $1;

-- name: census
SELECT owner, tier, replace(heat, 'disused', 'forgotten'),
       CASE WHEN expires_at IS NULL OR expires_at > $2 THEN 'live'
            WHEN life = 'tier' THEN 'cold' ELSE 'gone' END AS fate,
       count(*)
FROM continuum_states WHERE namespace = $1 AND layer = 0 GROUP BY 1, 2, 3, 4;

-- name: tally
INSERT INTO continuum_tallies AS t VALUES ($1, $2, $3)
ON CONFLICT (namespace, name) DO UPDATE SET total = t.total + excluded.total;

-- name: raise_tally
INSERT INTO continuum_tallies AS t VALUES ($1, $2, $3)
ON CONFLICT (namespace, name) DO UPDATE SET total = excluded.total WHERE t.total < excluded.total;

-- name: tallies
SELECT name, total FROM continuum_tallies WHERE namespace = $1;
