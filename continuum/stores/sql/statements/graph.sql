-- The graph's statements. Those that read nodes give the columns of a `NodeRecord`.
-- Without statistics an engine would scan a namespace rather than use a second index, so it is told to.
-- Postgres would do the same for a list, so it is made to look each member up by itself.

-- name: put_node
INSERT INTO continuum_nodes VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
ON CONFLICT (namespace, id) DO UPDATE SET
    name = excluded.name, profile = excluded.profile, session = excluded.session,
    at = excluded.at, expires_at = excluded.expires_at, bound = excluded.bound,
    properties = excluded.properties, terms = excluded.terms;

-- name: ensure_node
INSERT INTO continuum_nodes AS n VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
ON CONFLICT (namespace, id) DO UPDATE SET
    expires_at = excluded.expires_at, bound = n.bound * excluded.bound;

-- name: retire_node
UPDATE continuum_nodes SET expires_at = 0 WHERE namespace = $1 AND id = $2;

-- name: drop_node
DELETE FROM continuum_nodes WHERE namespace = $1 AND id = $2;

-- name: drop_edges_from
DELETE FROM continuum_edges WHERE namespace = $1 AND source = $2;

-- name: drop_edges_to
DELETE FROM continuum_edges
INDEXED BY continuum_edges_back WHERE namespace = $1 AND target = $2;

-- name: drop_node_links
DELETE FROM continuum_links
INDEXED BY continuum_links_node WHERE namespace = $1 AND node = $2;

-- name: drop_node_vector
DELETE FROM continuum_node_vectors WHERE namespace = $1 AND id = $2;

-- name: copy_edges_from
INSERT INTO continuum_edges
SELECT namespace, $3, type, target, profile, session, properties FROM continuum_edges
WHERE namespace = $1 AND source = $2 AND type NOT IN ('CALLS', 'IMPORTS', 'CONTAINS')
ON CONFLICT DO NOTHING;

-- name: copy_edges_to
INSERT INTO continuum_edges
SELECT namespace, source, type, $3, profile, session, properties FROM continuum_edges e
INDEXED BY continuum_edges_back WHERE namespace = $1 AND target = $2 AND (type NOT IN ('CALLS', 'IMPORTS', 'CONTAINS') OR (
    SELECT label FROM continuum_nodes n WHERE n.namespace = $1 AND n.id = e.source
) NOT IN ('File', 'Module', 'Type', 'Function'))
ON CONFLICT DO NOTHING;

-- name: copy_links
INSERT INTO continuum_links
SELECT namespace, entry, $3, owns, profile, session FROM continuum_links
INDEXED BY continuum_links_node WHERE namespace = $1 AND node = $2
ON CONFLICT DO NOTHING;

-- name: node_viewers.postgres
SELECT found.* FROM (SELECT DISTINCT unnest($2::text[]) AS value) wanted, LATERAL (
    SELECT id, viewer FROM continuum_nodes WHERE namespace = $1 AND id = wanted.value
    OFFSET 0) found;

-- name: node_viewers.sqlite
SELECT id, viewer FROM continuum_nodes WHERE namespace = $1 AND id = ANY($2);

-- name: put_edge
INSERT INTO continuum_edges VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (namespace, source, type, target) DO UPDATE SET
    profile = excluded.profile, session = excluded.session, properties = excluded.properties;

-- name: drop_edge
DELETE FROM continuum_edges WHERE namespace = $1 AND source = $2 AND type = $3 AND target = $4;

-- name: put_link
INSERT INTO continuum_links AS l VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (namespace, entry, node) DO UPDATE SET owns = excluded.owns
WHERE l.owns < excluded.owns;

-- name: drop_link
DELETE FROM continuum_links WHERE namespace = $1 AND entry = $2 AND node = $3;

-- name: drop_entry_links
DELETE FROM continuum_links WHERE namespace = $1 AND entry = ANY($2) RETURNING entry, node, owns;

-- name: owned_nodes
SELECT node FROM continuum_links
INDEXED BY continuum_links_node WHERE namespace = $1 AND node = ANY($2) AND owns = 1
UNION ALL SELECT id FROM continuum_nodes WHERE namespace = $1 AND id = ANY($2) AND bound = 0;

-- name: put_reading
INSERT INTO continuum_readings AS r VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (namespace, repository, id) DO UPDATE SET
    head = excluded.head, body = coalesce(nullif(excluded.body, ''), r.body);

-- name: drop_reading
DELETE FROM continuum_readings WHERE namespace = $1 AND repository = $2 AND id = $3;

-- name: drop_readings
DELETE FROM continuum_readings WHERE namespace = $1 AND repository = coalesce($2, repository);

-- name: reading_heads
SELECT id, head FROM continuum_readings WHERE namespace = $1 AND repository = $2;

-- name: reading_bodies
SELECT id, body FROM continuum_readings WHERE namespace = $1 AND repository = $2 AND id = ANY($3);

-- name: mark_graph
INSERT INTO continuum_graphs VALUES ($1, $2)
ON CONFLICT (namespace) DO UPDATE SET stamp = excluded.stamp;

-- name: graph_stamp
SELECT stamp FROM continuum_graphs WHERE namespace = $1;

-- name: nodes_by_profile
SELECT id FROM continuum_nodes WHERE namespace = $1 AND profile = $2;

-- name: drop_profile_edges
DELETE FROM continuum_edges WHERE namespace = $1 AND profile = $2 RETURNING 1;

-- name: drop_profile_links
DELETE FROM continuum_links WHERE namespace = $1 AND profile = $2 AND owns = 0;

-- name: nodes_by_session
SELECT id FROM continuum_nodes
WHERE namespace = $1 AND session = $2 AND profile = coalesce($3, profile);

-- name: drop_session_edges
DELETE FROM continuum_edges
WHERE namespace = $1 AND session = $2 AND profile = coalesce($3, profile) RETURNING 1;

-- name: drop_session_links
DELETE FROM continuum_links
WHERE namespace = $1 AND session = $2 AND profile = coalesce($3, profile) AND owns = 0;

-- name: lapsed_nodes
SELECT n.id FROM continuum_nodes n
WHERE n.namespace = $1 AND n.expires_at IS NOT NULL AND n.expires_at <= $2 AND NOT EXISTS (
    SELECT 1 FROM continuum_links l INDEXED BY continuum_links_node
    WHERE l.namespace = n.namespace AND l.node = n.id AND EXISTS (
        SELECT 1 FROM continuum_states s
        WHERE s.namespace = l.namespace AND s.id = l.entry AND s.layer = 0 AND s.heat <> 'forgotten'
          AND (s.expires_at IS NULL OR s.expires_at > $2 OR s.life = 'tier')))
ORDER BY n.expires_at LIMIT $3;

-- name: held_nodes
SELECT n.id FROM continuum_nodes n
WHERE n.namespace = $1 AND n.id = ANY($3) AND EXISTS (
    SELECT 1 FROM continuum_links l INDEXED BY continuum_links_node
    WHERE l.namespace = n.namespace AND l.node = n.id AND EXISTS (
        SELECT 1 FROM continuum_states s
        WHERE s.namespace = l.namespace AND s.id = l.entry AND s.layer = 0 AND s.heat <> 'forgotten'
          AND (s.expires_at IS NULL OR s.expires_at > $2 OR s.life = 'tier')));

-- name: nodes.postgres
SELECT found.* FROM (SELECT DISTINCT unnest($2::text[]) AS value) wanted, LATERAL (
    SELECT n.id, n.label, n.key, n.name, n.viewer, n.profile, n.session, n.at, n.expires_at,
           n.bound, n.properties
    FROM continuum_nodes n WHERE n.namespace = $1 AND n.id = wanted.value
    OFFSET 0) found;

-- name: nodes.sqlite
SELECT n.id, n.label, n.key, n.name, n.viewer, n.profile, n.session, n.at, n.expires_at,
       n.bound, n.properties
FROM continuum_nodes n WHERE n.namespace = $1 AND n.id = ANY($2);

-- name: nodes_named.postgres
SELECT found.* FROM (SELECT DISTINCT unnest($2::text[]) AS value) wanted, LATERAL (
    SELECT n.id, n.label, n.key, n.name, n.viewer, n.profile, n.session, n.at, n.expires_at,
           n.bound, n.properties
    FROM continuum_nodes n INDEXED BY continuum_nodes_name
    WHERE n.namespace = $1 AND substr(n.name, 1, 120) = wanted.value
    OFFSET 0) found;

-- name: nodes_named.sqlite
SELECT n.id, n.label, n.key, n.name, n.viewer, n.profile, n.session, n.at, n.expires_at,
       n.bound, n.properties
FROM continuum_nodes n WHERE n.namespace = $1 AND substr(n.name, 1, 120) = ANY($2);

-- name: nodes_keyed
SELECT n.id, n.label, n.key, n.name, n.viewer, n.profile, n.session, n.at, n.expires_at,
       n.bound, n.properties
FROM continuum_nodes n INDEXED BY continuum_nodes_key
WHERE n.namespace = $1 AND substr(n.key, 1, 120) >= $2 AND substr(n.key, 1, 120) <= $3;

-- name: node_page
SELECT n.id, n.label, n.key, n.name, n.viewer, n.profile, n.session, n.at, n.expires_at,
       n.bound, n.properties
FROM continuum_nodes n WHERE n.namespace = $1 AND n.id > $2 ORDER BY n.id LIMIT $3;

-- name: plan_nodes
SELECT n.id, n.label, n.key, n.name, n.viewer, n.profile, n.session, n.at, n.expires_at,
       n.bound, n.properties
FROM continuum_nodes n WHERE n.namespace = $1 AND n.label = 'Plan' AND n.profile = $2
ORDER BY n.at DESC, n.key DESC;

-- name: nodes_with_terms.sqlite
WITH wanted AS MATERIALIZED (SELECT ' ' || value || ' ' AS term FROM json_each($3))
SELECT id, label, terms FROM continuum_nodes
WHERE namespace = $1 AND viewer IN ('', $2)
  AND EXISTS (SELECT 1 FROM wanted WHERE instr(terms, term));

-- name: nodes_with_terms.postgres
SELECT id, label, terms FROM continuum_nodes
WHERE namespace = $1 AND viewer IN ('', $2)
  AND string_to_array(terms, ' ') && ARRAY(SELECT jsonb_array_elements_text($3::text::jsonb));

-- name: edges_from.postgres
SELECT found.* FROM (SELECT DISTINCT unnest($2::text[]) AS value) wanted, LATERAL (
    SELECT source, type, target, profile, session, properties FROM continuum_edges
    WHERE namespace = $1 AND source = wanted.value
    OFFSET 0) found;

-- name: edges_from.sqlite
SELECT source, type, target, profile, session, properties FROM continuum_edges
WHERE namespace = $1 AND source = ANY($2);

-- name: edges_to.postgres
SELECT found.* FROM (SELECT DISTINCT unnest($2::text[]) AS value) wanted, LATERAL (
    SELECT source, type, target, profile, session, properties FROM continuum_edges INDEXED BY continuum_edges_back
    WHERE namespace = $1 AND target = wanted.value
    OFFSET 0) found;

-- name: edges_to.sqlite
SELECT source, type, target, profile, session, properties FROM continuum_edges
INDEXED BY continuum_edges_back WHERE namespace = $1 AND target = ANY($2);

-- name: typed_edges_from.postgres
SELECT found.* FROM (SELECT DISTINCT unnest($2::text[]) AS value) wanted, LATERAL (
    SELECT source, type, target, profile, session, properties FROM continuum_edges
    WHERE namespace = $1 AND source = wanted.value AND type || '' = ANY($3)
    OFFSET 0) found;

-- name: typed_edges_from.sqlite
SELECT source, type, target, profile, session, properties FROM continuum_edges
WHERE namespace = $1 AND source = ANY($2) AND type = ANY($3);

-- name: typed_edges_to.postgres
SELECT found.* FROM (SELECT DISTINCT unnest($2::text[]) AS value) wanted, LATERAL (
    SELECT source, type, target, profile, session, properties FROM continuum_edges INDEXED BY continuum_edges_back
    WHERE namespace = $1 AND target = wanted.value AND type || '' = ANY($3)
    OFFSET 0) found;

-- name: typed_edges_to.sqlite
SELECT source, type, target, profile, session, properties FROM continuum_edges
INDEXED BY continuum_edges_back WHERE namespace = $1 AND target = ANY($2) AND type = ANY($3);

-- name: edge_page
SELECT source, type, target, profile, session, properties FROM continuum_edges
WHERE namespace = $1 AND (source, type, target) > ($2, $3, $4)
ORDER BY source, type, target LIMIT $5;

-- name: node_links.postgres
SELECT found.* FROM (SELECT DISTINCT unnest($2::text[]) AS value) wanted, LATERAL (
    SELECT node, entry, owns FROM continuum_links INDEXED BY continuum_links_node
    WHERE namespace = $1 AND node = wanted.value
    OFFSET 0) found;

-- name: node_links.sqlite
SELECT node, entry, owns FROM continuum_links
INDEXED BY continuum_links_node WHERE namespace = $1 AND node = ANY($2);

-- name: entry_links
SELECT node FROM continuum_links WHERE namespace = $1 AND entry = $2;

-- name: link_page
SELECT l.entry, l.node, l.owns, l.profile, l.session, e.key, e.scope, e.profile
FROM (SELECT * FROM continuum_links WHERE namespace = $1 AND (entry, node) > ($2, $3)
      ORDER BY entry, node) l
JOIN continuum_entries e ON e.namespace = l.namespace AND e.id = l.entry AND e.layer = 0
ORDER BY l.entry, l.node LIMIT $4;

-- name: count_nodes
SELECT n.label, count(*) FROM continuum_nodes n
WHERE n.namespace = $1 AND n.viewer IN ('', $3)
  AND (n.expires_at IS NULL OR n.expires_at > $2 OR EXISTS (
    SELECT 1 FROM continuum_links l INDEXED BY continuum_links_node
    WHERE l.namespace = n.namespace AND l.node = n.id AND EXISTS (
        SELECT 1 FROM continuum_states s
        WHERE s.namespace = l.namespace AND s.id = l.entry AND s.layer = 0 AND s.heat <> 'forgotten'
          AND (s.expires_at IS NULL OR s.expires_at > $2 OR s.life = 'tier'))))
GROUP BY n.label;

-- name: count_edges
WITH hidden AS (
    SELECT n.id FROM continuum_nodes n
    WHERE n.namespace = $1 AND (n.viewer NOT IN ('', $3) OR (n.expires_at <= $2 AND NOT EXISTS (
    SELECT 1 FROM continuum_links l INDEXED BY continuum_links_node
    WHERE l.namespace = n.namespace AND l.node = n.id AND EXISTS (
        SELECT 1 FROM continuum_states s
        WHERE s.namespace = l.namespace AND s.id = l.entry AND s.layer = 0 AND s.heat <> 'forgotten'
          AND (s.expires_at IS NULL OR s.expires_at > $2 OR s.life = 'tier'))))))
SELECT type, count(*) FROM continuum_edges
WHERE namespace = $1
  AND source NOT IN (SELECT id FROM hidden) AND target NOT IN (SELECT id FROM hidden)
GROUP BY type;

-- name: node_vectors
SELECT id, digest, vector FROM continuum_node_vectors WHERE namespace = $1;

-- name: put_node_vector
INSERT INTO continuum_node_vectors
SELECT namespace, id, $3, $4 FROM continuum_nodes WHERE namespace = $1 AND id = $2
ON CONFLICT (namespace, id) DO UPDATE SET digest = excluded.digest, vector = excluded.vector;
