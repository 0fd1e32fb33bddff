-- What a profile or a session wrote. $3 is how a record names it as its creator or an editor,
-- which a record's own text may happen to hold too.

-- name: written_by_profile.sqlite
SELECT id FROM continuum_entries
WHERE namespace = $1 AND (profile = $2 OR (scope = 'shared' AND instr(record, $3) > 0))
UNION
SELECT id FROM continuum_history WHERE namespace = $1 AND (profile = $2 OR instr(record, $3) > 0);

-- name: written_by_profile.postgres
SELECT id FROM continuum_entries
WHERE namespace = $1 AND (profile = $2 OR (scope = 'shared' AND strpos(record, $3) > 0))
UNION
SELECT id FROM continuum_history WHERE namespace = $1 AND (profile = $2 OR strpos(record, $3) > 0);

-- name: written_by_session.sqlite
SELECT id FROM continuum_entries WHERE namespace = $1 AND (session = $2 OR instr(record, $3) > 0)
UNION
SELECT id FROM continuum_history WHERE namespace = $1 AND (session = $2 OR instr(record, $3) > 0);

-- name: written_by_session.postgres
SELECT id FROM continuum_entries WHERE namespace = $1 AND (session = $2 OR strpos(record, $3) > 0)
UNION
SELECT id FROM continuum_history WHERE namespace = $1 AND (session = $2 OR strpos(record, $3) > 0);

-- name: profiles_in_session
SELECT DISTINCT profile FROM continuum_entries
WHERE namespace = $1 AND session = $2 AND profile <> $3;

-- name: written_in_scope
SELECT id FROM continuum_entries WHERE namespace = $1 AND owner = $2;

-- name: drop_history_from
DELETE FROM continuum_history WHERE namespace = $1 AND id = $2 AND version >= $3;

-- name: live_ids
SELECT id FROM continuum_states WHERE namespace = $1
  AND (expires_at IS NULL OR expires_at > $2 OR (layer = 0 AND life = 'tier'));
