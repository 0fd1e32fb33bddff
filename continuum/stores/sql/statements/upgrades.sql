-- For the data upgrade in `migrations/spans.py`.

-- name: namespaces_with_entries
SELECT DISTINCT namespace FROM continuum_entries;

-- name: linked_by_metadata
SELECT id FROM continuum_entries WHERE namespace = $1 AND layer = 0
  AND (record LIKE '%"turns":["turn:%' OR (key LIKE 'turn:%' AND record LIKE '%"findings":["%'));

-- name: next_turn
WITH turn AS (
    SELECT owner, position, session FROM continuum_entries
    WHERE namespace = $1 AND id = $2 AND layer = 0)
SELECT n.id FROM continuum_entries n
WHERE n.namespace = $1 AND n.owner = (SELECT owner FROM turn) AND n.layer = 0
  AND n.position > (SELECT position FROM turn) AND n.session = (SELECT session FROM turn)
  AND n.key LIKE 'turn:%'
ORDER BY n.position LIMIT 1;

-- name: set_body
UPDATE continuum_entries SET record = $3 WHERE namespace = $1 AND id = $2 AND layer = 0;
