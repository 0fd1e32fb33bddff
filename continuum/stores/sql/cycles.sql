-- What a cycle and the hot set read. All are about durable rows, and none scans an owner.

-- name: heat_due
SELECT id FROM continuum_states
WHERE namespace = $1 AND owner = $2 AND heat = $3 AND review <= $4 AND layer = 0
ORDER BY review LIMIT $5;

-- name: count_heat_due
SELECT count(*) FROM continuum_states
WHERE namespace = $1 AND owner = $2 AND heat = $3 AND review <= $4 AND layer = 0;

-- name: heat_flagged
SELECT id FROM continuum_states
WHERE namespace = $1 AND todo <> 0 AND todo = ANY($2) AND owner || '' = ANY($3) AND layer = 0
LIMIT $4;

-- name: count_heat_flagged
SELECT count(*) FROM continuum_states
WHERE namespace = $1 AND todo <> 0 AND todo = ANY($2) AND owner || '' = ANY($3) AND layer = 0;

-- name: hot_leaders
SELECT id FROM (
    SELECT s.id, row_number() OVER (
        PARTITION BY e.kind, s.state LIKE '%"pinned":%', s.state LIKE '%"trail":%'
        ORDER BY e.version DESC, e.position DESC) AS place
    FROM continuum_states s
    JOIN continuum_entries e ON e.namespace = s.namespace AND e.id = s.id AND e.layer = s.layer
    WHERE s.namespace = $1 AND s.owner = $2 AND s.heat = 'hot' AND s.layer = 0
      AND (s.expires_at IS NULL OR s.expires_at > $3)
) ranked WHERE place <= $4;
