-- The marks by which `observe` knows the messages that it has seen.
-- Here `owner` is the name of a profile, and is empty for shared turns.

-- name: put_observed
INSERT INTO continuum_observed VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: set_observed
INSERT INTO continuum_observed VALUES ($1, $2, $3, $4)
ON CONFLICT (namespace, owner, mark) DO UPDATE SET value = excluded.value;

-- name: observed_by_any
SELECT owner, mark, value FROM continuum_observed
WHERE namespace = $1 AND owner = ANY($2) AND mark = ANY($3);

-- name: observed
SELECT mark, value FROM continuum_observed WHERE namespace = $1 AND owner = $2 AND mark = ANY($3);

-- name: drop_observed
DELETE FROM continuum_observed WHERE namespace = $1 AND owner = $2;

-- name: observed_after
SELECT owner, mark, value FROM continuum_observed
WHERE namespace = $1 AND (owner, mark) > ($2, $3)
ORDER BY owner, mark LIMIT $4;
