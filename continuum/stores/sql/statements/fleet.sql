-- Many namespaces at once, in a fixed number of statements. The first four cover the namespaces
-- from $1 to $2, so that one statement serves for a single namespace and for all.
-- A null $2 means the last one: no text sorts above every name in every database encoding.

-- name: fleet_namespaces
SELECT namespace, seq FROM continuum_namespaces WHERE namespace >= $1
  AND namespace <= coalesce($2, (SELECT max(namespace) FROM continuum_namespaces));

-- A durable entry past its tier's own TTL is cold. Any other that has expired is not counted,
-- and nor is one under a live draft.
-- name: fleet_census
SELECT namespace,
       CASE WHEN expires_at <= $3 THEN 'glacial' ELSE tier END,
       CASE WHEN expires_at <= $3 THEN 'cold' ELSE replace(heat, 'disused', 'forgotten') END,
       todo, sum(counts)
FROM (
    SELECT namespace, layer, tier, heat, life, expires_at, todo, 1 AS counts FROM continuum_states
    WHERE namespace >= $1
      AND namespace <= coalesce($2, (SELECT max(namespace) FROM continuum_namespaces))
    UNION ALL
    SELECT s.namespace, s.layer, s.tier, s.heat, s.life, s.expires_at, s.todo, -1
    FROM continuum_states d
    CROSS JOIN continuum_states s ON s.namespace = d.namespace AND s.id = d.id AND s.layer = 0
    WHERE d.namespace >= $1
      AND d.namespace <= coalesce($2, (SELECT max(namespace) FROM continuum_namespaces))
      AND d.layer = 1 AND (d.expires_at IS NULL OR d.expires_at > $3)
) copies
WHERE expires_at IS NULL OR expires_at > $3 OR (life = 'tier' AND layer = 0)
GROUP BY 1, 2, 3, 4 HAVING sum(counts) > 0;

-- name: fleet_tallies
SELECT namespace, name, total FROM continuum_tallies WHERE namespace >= $1
  AND namespace <= coalesce($2, (SELECT max(namespace) FROM continuum_namespaces));

-- Durable entries created since $3. `read_at` is no earlier than the write, and spares reading
-- the others' JSON.
-- name: fleet_growth.sqlite
SELECT s.namespace, count(*) FROM continuum_states s
CROSS JOIN continuum_entries e ON e.namespace = s.namespace AND e.id = s.id AND e.layer = s.layer
WHERE s.namespace >= $1
  AND s.namespace <= coalesce($2, (SELECT max(namespace) FROM continuum_namespaces)) AND s.layer = 0 AND s.read_at >= $3
  AND json_extract(e.record, '$.created_at') >= $3
GROUP BY 1;

-- name: fleet_growth.postgres
SELECT s.namespace, count(*) FROM continuum_states s
JOIN continuum_entries e ON e.namespace = s.namespace AND e.id = s.id AND e.layer = s.layer
WHERE s.namespace >= $1
  AND s.namespace <= coalesce($2, (SELECT max(namespace) FROM continuum_namespaces)) AND s.layer = 0
  AND CASE WHEN s.read_at >= $3 THEN (e.record::json ->> 'created_at')::float8 >= $3 END
GROUP BY 1;

-- The rest read entries' rows, and so are asked only about the namespaces in the list $1.

-- name: fleet_bytes.sqlite
SELECT namespace, sum(length(CAST(record AS BLOB))) FROM continuum_entries
WHERE namespace = ANY($1) GROUP BY 1
UNION ALL
SELECT namespace, sum(length(CAST(record AS BLOB))) FROM continuum_history
WHERE namespace = ANY($1) GROUP BY 1;

-- name: fleet_bytes.postgres
SELECT namespace, sum(octet_length(record)) FROM continuum_entries
WHERE namespace = ANY($1) GROUP BY 1
UNION ALL
SELECT namespace, sum(octet_length(record)) FROM continuum_history
WHERE namespace = ANY($1) GROUP BY 1;

-- For each owner, its hot durable entries and their characters, counting at most $3 of each.
-- name: fleet_hot_loads
SELECT s.namespace, s.owner, max(CASE WHEN e.scope = 'persistent' THEN e.profile END), count(*),
       sum(CASE WHEN length(e.record) < $3 THEN length(e.record) ELSE $3 END)
FROM continuum_states s
JOIN continuum_entries e ON e.namespace = s.namespace AND e.id = s.id AND e.layer = s.layer
WHERE s.namespace = ANY($1) AND s.layer = 0 AND s.heat = 'hot'
  AND (s.expires_at IS NULL OR s.expires_at > $2)
  AND e.kind NOT IN ('store_item', 'session_item')
GROUP BY 1, 2;

-- At most $5 of those entries for each owner in $3, with their text cut to $4 characters.
-- name: fleet_hot.sqlite
SELECT CASE WHEN length(e.record) <= $4 THEN e.record ELSE
    json_set(e.record, '$.content', substr(json_extract(e.record, '$.content'), 1, $4)) END, hot.state
FROM (
    SELECT namespace, id, state, row_number() OVER (PARTITION BY namespace, owner) AS place
    FROM continuum_states
    WHERE namespace = ANY($1) AND layer = 0 AND heat = 'hot' AND owner || '' = ANY($3)
      AND (expires_at IS NULL OR expires_at > $2)
) hot
CROSS JOIN continuum_entries e ON e.namespace = hot.namespace AND e.id = hot.id AND e.layer = 0
WHERE hot.place <= $5 AND e.kind NOT IN ('store_item', 'session_item');

-- name: fleet_hot.postgres
SELECT CASE WHEN length(e.record) <= $4 THEN e.record ELSE
    jsonb_set(e.record::jsonb, '{content}', to_jsonb(left(e.record::json ->> 'content', $4)))::text END, hot.state
FROM (
    SELECT namespace, id, state, row_number() OVER (PARTITION BY namespace, owner) AS place
    FROM continuum_states
    WHERE namespace = ANY($1) AND layer = 0 AND heat = 'hot' AND owner || '' = ANY($3)
      AND (expires_at IS NULL OR expires_at > $2)
) hot
CROSS JOIN continuum_entries e ON e.namespace = hot.namespace AND e.id = hot.id AND e.layer = 0
WHERE hot.place <= $5 AND e.kind NOT IN ('store_item', 'session_item');
