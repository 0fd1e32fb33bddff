-- Namespaces as tenants: what is stored for each, how much it holds, and its tokens.

-- name: stored_settings
SELECT namespace, name, value, mark FROM continuum_settings;

-- name: stored_settings_mark
SELECT coalesce(sum(mark), 0) FROM continuum_settings;

-- name: put_setting
INSERT INTO continuum_settings VALUES ($1, $2, $3, $4)
ON CONFLICT (namespace, name) DO UPDATE SET value = excluded.value, mark = excluded.mark;

-- name: drop_setting
DELETE FROM continuum_settings WHERE namespace = $1 AND name = $2;

-- name: durable_usage.sqlite
SELECT count(*), coalesce(sum(length(CAST(e.record AS BLOB))), 0) + (
    SELECT coalesce(sum(length(CAST(record AS BLOB))), 0) FROM continuum_history WHERE namespace = $1)
FROM continuum_states s
JOIN continuum_entries e ON e.namespace = s.namespace AND e.id = s.id AND e.layer = s.layer
WHERE s.namespace = $1 AND s.layer = 0
  AND (s.expires_at IS NULL OR s.expires_at > $2 OR s.life = 'tier');

-- name: durable_usage.postgres
SELECT count(*), coalesce(sum(octet_length(e.record)), 0) + (
    SELECT coalesce(sum(octet_length(record)), 0) FROM continuum_history WHERE namespace = $1)
FROM continuum_states s
JOIN continuum_entries e ON e.namespace = s.namespace AND e.id = s.id AND e.layer = s.layer
WHERE s.namespace = $1 AND s.layer = 0
  AND (s.expires_at IS NULL OR s.expires_at > $2 OR s.life = 'tier');

-- The tokens of the namespace $1, or only those confined to the profile $2. The CASE keeps the
-- engine from reading other sections' values as JSON.
-- name: drop_tokens.sqlite
DELETE FROM continuum_registry WHERE section = 'tokens' AND CASE WHEN section = 'tokens' THEN
    json_extract(value, '$.token.namespace') = $1
    AND ($2 = '' OR json_extract(value, '$.token.profile') = $2) END
RETURNING name, json_extract(value, '$.token.name');

-- name: drop_tokens.postgres
DELETE FROM continuum_registry WHERE section = 'tokens' AND CASE WHEN section = 'tokens' THEN
    value::jsonb #>> '{token,namespace}' = $1
    AND ($2 = '' OR value::jsonb #>> '{token,profile}' = $2) END
RETURNING name, value::jsonb #>> '{token,name}';
