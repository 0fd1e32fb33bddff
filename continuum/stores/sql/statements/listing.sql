-- An owner's entries, in order.

-- Steps through the index from one owner to the next.
-- name: listed_owners
WITH RECURSIVE found (owner) AS (
    SELECT min(owner) FROM continuum_entries WHERE namespace = $1 AND owner >= ''
    UNION ALL
    SELECT (SELECT min(e.owner) FROM continuum_entries e
            WHERE e.namespace = $1 AND e.owner > found.owner)
    FROM found WHERE found.owner IS NOT NULL
)
SELECT owner FROM found WHERE owner IS NOT NULL;

-- name: owner_census
SELECT owner, tier, replace(heat, 'disused', 'forgotten'),
       CASE WHEN expires_at IS NULL OR expires_at > $2 THEN 'live'
            WHEN life = 'tier' THEN 'cold' ELSE 'gone' END AS fate,
       count(*)
FROM continuum_states INDEXED BY continuum_states_heat
WHERE namespace = $1 AND owner = ANY($3) AND layer = 0
GROUP BY 1, 2, 3, 4;

-- name: owned
SELECT id FROM continuum_states INDEXED BY continuum_states_heat
WHERE namespace = $1 AND owner = $2 AND heat = ANY($3);

-- `debate:<id>:turn:` for each debate that has turns and no consensus record. It reads keys alone.
-- name: unconcluded_debates
SELECT rtrim(key, '0123456789') FROM continuum_entries
WHERE namespace = $1 AND owner = $2 AND layer = 0 AND key LIKE 'debate:%:turn:%'
EXCEPT
SELECT substr(key, 1, length(key) - length('consensus')) || 'turn:' FROM continuum_entries
WHERE namespace = $1 AND owner = $2 AND layer = 0 AND kind = 'consensus';

-- The keys of adapter items in a range, oldest first, without those that have expired by $5.
-- name: item_keys
SELECT e.key FROM continuum_entries e
JOIN continuum_states s ON s.namespace = e.namespace AND s.id = e.id AND s.layer = e.layer
WHERE e.namespace = $1 AND e.owner = $2 AND e.key >= $3 AND e.key < $4 AND e.layer = 0
  AND e.kind IN ('store_item', 'session_item') AND (s.expires_at IS NULL OR s.expires_at > $5)
ORDER BY e.position + 0, e.id;
