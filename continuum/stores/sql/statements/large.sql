-- Statements for owners that are searched in SQL.

-- name: count_owned
SELECT count(*) FROM (
    SELECT 1 FROM continuum_states INDEXED BY continuum_states_heat
    WHERE namespace = $1 AND owner = $2 AND heat = ANY($3) LIMIT $4
) counted;

-- name: owned_drafts.postgres
SELECT id FROM continuum_states WHERE namespace = $1 AND layer = 1 AND owner = ANY($2);

-- name: owned_drafts.sqlite
SELECT id FROM continuum_states INDEXED BY continuum_states_owned_drafts
WHERE namespace = $1 AND layer = 1 AND owner = ANY($2);

-- name: owner_todo.postgres
SELECT id FROM continuum_states
WHERE namespace = $1 AND todo <> 0 AND todo = ANY($2) AND owner = ANY($4) LIMIT $3;

-- name: owner_todo.sqlite
SELECT id FROM continuum_states INDEXED BY continuum_states_todo
WHERE namespace = $1 AND todo <> 0 AND todo = ANY($2) AND owner = ANY($4) LIMIT $3;

-- name: vectors_after
SELECT id, vector FROM continuum_vectors
WHERE namespace = $1 AND id > $4 AND owner = $2 AND model = $3 ORDER BY id LIMIT $5;

-- name: bodies
SELECT record FROM continuum_entries WHERE namespace = $1 AND id = ANY($2) AND layer = 0;

-- name: neighbours
SELECT
    (SELECT n.id FROM continuum_entries n WHERE n.namespace = $1 AND n.owner = e.owner
        AND n.position < e.position ORDER BY n.position DESC LIMIT 1),
    (SELECT n.id FROM continuum_entries n WHERE n.namespace = $1 AND n.owner = e.owner
        AND n.position > e.position ORDER BY n.position LIMIT 1)
FROM continuum_entries e WHERE e.namespace = $1 AND e.id = ANY($2) AND e.layer = 0;

-- name: valid_index.postgres
SELECT 1 FROM pg_index WHERE indexrelid = to_regclass($1) AND indisvalid;

-- name: large_indexes.postgres
SELECT c.relname::text, i.indisvalid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
WHERE i.indrelid IN ('continuum_entries'::regclass, 'continuum_vectors'::regclass)
  AND c.relname LIKE 'continuum\_large\_%';

-- name: large_owners.postgres
SELECT namespace, owner, count(*) FROM continuum_states GROUP BY 1, 2 HAVING count(*) > $1;
