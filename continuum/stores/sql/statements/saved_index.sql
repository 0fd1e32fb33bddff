-- Saved search indexes: a head for each owner, its pieces, and which entries each piece has.

-- name: index_head
SELECT name, body FROM continuum_index_heads WHERE namespace = $1 AND owner = $2;

-- name: index_head_name
SELECT name FROM continuum_index_heads WHERE namespace = $1 AND owner = $2;

-- name: put_index_head
INSERT INTO continuum_index_heads VALUES ($1, $2, $3, $4)
ON CONFLICT (namespace, owner) DO UPDATE SET name = excluded.name, body = excluded.body;

-- name: drop_index_head
DELETE FROM continuum_index_heads WHERE namespace = $1 AND owner = $2;

-- name: index_pieces
SELECT piece, roster, CASE WHEN $3 = 1 THEN terms END, CASE WHEN $4 = 1 THEN vectors END
FROM continuum_index_pieces WHERE namespace = $1 AND piece = ANY($2);

-- name: index_piece_names
SELECT piece FROM continuum_index_pieces WHERE namespace = $1 AND owner = $2;

-- name: put_index_piece
INSERT INTO continuum_index_pieces VALUES ($1, $2, $3, $4, $5, $6);

-- name: put_index_members
INSERT INTO continuum_index_members
SELECT $1, id, $2 FROM continuum_states WHERE namespace = $1 AND id = ANY($3) AND layer = 0;

-- name: drop_index_pieces
DELETE FROM continuum_index_pieces WHERE namespace = $1 AND piece = ANY($2);

-- name: drop_index_piece_members
DELETE FROM continuum_index_members WHERE namespace = $1 AND piece = ANY($2);

-- The next two go with the removal of an entry's text, in this order.
-- name: drop_pieces_of_entry
DELETE FROM continuum_index_pieces WHERE namespace = $1 AND piece IN (
    SELECT piece FROM continuum_index_members WHERE namespace = $1 AND id = $2);

-- name: drop_members_of_entry
DELETE FROM continuum_index_members WHERE namespace = $1 AND id = $2;

-- name: standings
SELECT s.id, e.version, s.heat, s.tier, s.expires_at, s.todo FROM (
    SELECT * FROM continuum_states INDEXED BY continuum_states_heat
    WHERE namespace = $1 AND owner = $2 AND heat = ANY($3) AND layer = 0) s
JOIN continuum_entries e ON e.namespace = s.namespace AND e.id = s.id AND e.layer = s.layer;

-- name: standings_of
SELECT s.id, e.version, s.heat, s.tier, s.expires_at, s.todo FROM continuum_states s
JOIN continuum_entries e ON e.namespace = s.namespace AND e.id = s.id AND e.layer = s.layer
WHERE s.namespace = $1 AND s.id = ANY($2) AND s.layer = 0;
