-- Named statements for both engines. A name that ends in `.sqlite` or `.postgres` is for one.
-- `= ANY($n)` takes a list on both.

-- name: next_stamp.sqlite
UPDATE continuum_stamps SET value = value + 1 RETURNING value;

-- name: next_stamp.postgres
SELECT nextval('continuum_stamps');

-- name: skip_stamps.sqlite
UPDATE continuum_stamps SET value = max(value, $1) + 1 RETURNING value;

-- name: lock.sqlite
INSERT INTO continuum_namespaces (namespace, seq) VALUES ($1, 1)
ON CONFLICT (namespace) DO UPDATE SET seq = seq + 1
RETURNING seq, draft_bytes, watched_until, NULL;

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

-- name: slots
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
SELECT record FROM continuum_history
WHERE namespace = $1 AND owner = ANY($2) AND valid_to > $3 AND valid_from <= $3;

-- name: put_source
INSERT INTO continuum_sources VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: drop_sources
DELETE FROM continuum_sources WHERE namespace = $1 AND id = $2;

-- name: derived
SELECT source, id FROM continuum_sources WHERE namespace = $1 AND source = ANY($2);

-- name: put_vector
INSERT INTO continuum_vectors VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING;

-- name: drop_vectors
DELETE FROM continuum_vectors WHERE namespace = $1 AND id = $2;

-- name: drop_other_models
DELETE FROM continuum_vectors WHERE namespace = $1 AND model <> $2;

-- name: vectors
SELECT digest, chunk, vector FROM continuum_vectors
WHERE namespace = $1 AND digest = ANY($3) AND model = $2;

-- name: embedded_ids
SELECT id, digest FROM continuum_vectors
WHERE namespace = $1 AND id = ANY($3) AND model = $2 AND chunk = 0;

-- name: put_change
INSERT INTO continuum_changes VALUES ($1, $2, $3, $4, $5, $6);

-- name: change_stamp
SELECT stamp FROM continuum_changes WHERE namespace = $1 AND seq = $2;

-- name: changes
SELECT seq, stamp, at, CASE WHEN seq = $2 THEN '[]' ELSE changes END FROM continuum_changes
WHERE namespace = $1 AND seq >= $2 ORDER BY seq LIMIT $3;

-- name: last_changes
SELECT seq, stamp, at FROM continuum_changes WHERE namespace = $1 ORDER BY seq DESC LIMIT $2;

-- name: trim_changes
DELETE FROM continuum_changes WHERE namespace = $1 AND seq < coalesce(
    (SELECT seq FROM continuum_changes WHERE namespace = $1 AND at >= $2 ORDER BY seq LIMIT 1),
    (SELECT max(seq) FROM continuum_changes WHERE namespace = $1));

-- name: named_changes
SELECT seq, changes FROM continuum_changes WHERE namespace = $1 AND names_keys = 1 AND at <= $2;

-- name: unname_change
UPDATE continuum_changes SET names_keys = 0, changes = $3 WHERE namespace = $1 AND seq = $2;

-- name: tally
INSERT INTO continuum_tallies AS t VALUES ($1, $2, $3)
ON CONFLICT (namespace, name) DO UPDATE SET total = t.total + excluded.total;

-- name: tallies
SELECT name, total FROM continuum_tallies WHERE namespace = $1;

-- name: cycles
SELECT profile, cycle FROM continuum_cycles WHERE namespace = $1;

-- name: raise_cycle
INSERT INTO continuum_cycles AS c VALUES ($1, $2, $3)
ON CONFLICT (namespace, profile) DO UPDATE SET cycle = excluded.cycle
WHERE c.cycle < excluded.cycle RETURNING cycle;

-- name: next_cycle
INSERT INTO continuum_cycles AS c VALUES ($1, $2, 1)
ON CONFLICT (namespace, profile) DO UPDATE SET cycle = c.cycle + 1 RETURNING cycle;

-- name: drop_cycle
DELETE FROM continuum_cycles WHERE namespace = $1 AND profile = $2;

-- name: todo
SELECT id FROM continuum_states WHERE namespace = $1 AND todo <> 0 AND todo = ANY($2) LIMIT $3;

-- name: count_todo
SELECT count(*) FROM continuum_states WHERE namespace = $1 AND todo <> 0 AND todo = ANY($2);

-- name: namespaces_with_todo
SELECT n.namespace FROM continuum_namespaces n WHERE EXISTS (
    SELECT 1 FROM continuum_states s
    WHERE s.namespace = n.namespace AND s.todo <> 0 AND s.todo = ANY($1));

-- name: due
SELECT id FROM continuum_states
WHERE namespace = $1 AND owner = $2 AND heat = $3 AND review <= $4 ORDER BY review LIMIT $5;

-- name: count_due
SELECT count(*) FROM continuum_states
WHERE namespace = $1 AND owner = $2 AND heat = $3 AND review <= $4;

-- name: owned
SELECT id FROM continuum_states WHERE namespace = $1 AND owner = $2 AND heat = ANY($3);

-- name: lapsed
SELECT id FROM continuum_states
WHERE namespace = $1 AND expires_at IS NOT NULL AND expires_at <= $2 ORDER BY expires_at LIMIT $3;

-- name: expiring
SELECT id FROM continuum_states
WHERE namespace = $1 AND expires_at IS NOT NULL AND expires_at > $2 ORDER BY expires_at LIMIT $3;

-- name: drafts
SELECT id FROM continuum_states WHERE namespace = $1 AND layer = 1 ORDER BY read_at LIMIT $2;

-- name: census
SELECT owner, tier, heat,
       CASE WHEN expires_at IS NULL OR expires_at > $2 THEN 'live'
            WHEN life = 'tier' THEN 'cold' ELSE 'gone' END AS fate,
       count(*)
FROM continuum_states WHERE namespace = $1 AND layer = 0 GROUP BY 1, 2, 3, 4;

-- name: owners
SELECT DISTINCT owner FROM continuum_states WHERE namespace = $1;

-- name: page
SELECT position, id FROM continuum_entries
WHERE namespace = $1 AND owner = $2 AND (position, id) > ($3, $4) AND layer = 0
  AND ($6 = 1 OR kind = ANY($7)) AND substr(key, 1, length($8)) = $8
ORDER BY position, id LIMIT $5;

-- name: page_back
SELECT position, id FROM continuum_entries
WHERE namespace = $1 AND owner = $2 AND (position, id) < ($3, $4) AND layer = 0
  AND ($6 = 1 OR kind = ANY($7)) AND substr(key, 1, length($8)) = $8
ORDER BY position DESC, id DESC LIMIT $5;

-- name: written_by_profile
SELECT id FROM continuum_entries WHERE namespace = $1 AND profile = $2;

-- name: written_by_session
SELECT id FROM continuum_entries WHERE namespace = $1 AND session = $2;

-- name: written_in_scope
SELECT id FROM continuum_entries WHERE namespace = $1 AND owner = $2;

-- name: drop_profile_history
DELETE FROM continuum_history WHERE namespace = $1 AND profile = $2 RETURNING id;

-- name: drop_session_history
DELETE FROM continuum_history WHERE namespace = $1 AND session = $2 RETURNING id;

-- name: live_ids
SELECT id FROM continuum_states WHERE namespace = $1
  AND (expires_at IS NULL OR expires_at > $2 OR (layer = 0 AND life = 'tier'));

-- name: meta
SELECT value FROM continuum_meta WHERE name = $1;

-- name: add_meta
INSERT INTO continuum_meta VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: set_meta
INSERT INTO continuum_meta VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value;

-- name: has_meta.sqlite
SELECT count(*) FROM sqlite_master WHERE name = 'continuum_meta';

-- name: has_meta.postgres
SELECT count(*) FROM pg_tables WHERE tablename = 'continuum_meta'
  AND schemaname = current_schema();

-- name: registry_put
INSERT INTO continuum_registry VALUES ($1, $2, $3, $4)
ON CONFLICT (section, name) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at;

-- name: registry_claim
INSERT INTO continuum_registry AS r VALUES ($1, $2, $3, $4)
ON CONFLICT (section, name) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at
WHERE r.value = excluded.value OR r.expires_at <= $5 RETURNING name;

-- name: registry_get
SELECT value FROM continuum_registry
WHERE section = $1 AND name = $2 AND (expires_at IS NULL OR expires_at > $3);

-- name: registry_list
SELECT name, value FROM continuum_registry
WHERE section = $1 AND (expires_at IS NULL OR expires_at > $2) ORDER BY name;

-- name: registry_drop
DELETE FROM continuum_registry WHERE section = $1 AND name = $2 AND value = coalesce($3, value)
RETURNING name;

-- name: registry_trim
DELETE FROM continuum_registry WHERE expires_at <= $1;
