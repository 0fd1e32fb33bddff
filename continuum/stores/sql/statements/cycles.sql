-- What a cycle and the hot set read. All are about durable rows.
-- A statement names its index where the engine would otherwise walk the whole namespace.

-- name: heat_due
SELECT id FROM continuum_states INDEXED BY continuum_states_heat
WHERE namespace = $1 AND owner = $2 AND heat = $3 AND review <= $4 AND layer = 0
ORDER BY review LIMIT $5;

-- name: warm_latest
SELECT id FROM continuum_states INDEXED BY continuum_states_heat
WHERE namespace = $1 AND owner = $2 AND heat = 'warm' AND review > 0 AND layer = 0
ORDER BY review DESC LIMIT $3;

-- name: count_heat_due
SELECT count(*) FROM continuum_states INDEXED BY continuum_states_heat
WHERE namespace = $1 AND owner = $2 AND heat = $3 AND review <= $4 AND layer = 0;

-- name: heat_flagged
SELECT id FROM continuum_states INDEXED BY continuum_states_todo
WHERE namespace = $1 AND todo <> 0 AND todo = ANY($2) AND owner || '' = ANY($3) AND layer = 0
LIMIT $4;

-- name: count_heat_flagged
SELECT count(*) FROM continuum_states INDEXED BY continuum_states_todo
WHERE namespace = $1 AND todo <> 0 AND todo = ANY($2) AND owner || '' = ANY($3) AND layer = 0;

-- name: hot_leaders
SELECT id FROM (
    SELECT s.id, row_number() OVER (
        PARTITION BY e.kind, s.state LIKE '%"pinned":%', s.state LIKE '%"trail":%'
        ORDER BY e.version DESC, e.position DESC) AS place
    FROM (SELECT * FROM continuum_states INDEXED BY continuum_states_heat
          WHERE namespace = $1 AND owner = $2 AND heat = 'hot' AND layer = 0
            AND (expires_at IS NULL OR expires_at > $3)) s
    CROSS JOIN continuum_entries e ON e.namespace = s.namespace AND e.id = s.id AND e.layer = s.layer
) ranked WHERE place <= $4;

-- name: cycles
SELECT profile, cycle FROM continuum_cycles WHERE namespace = $1;

-- The counters of the profiles $2, and of the two that lead. Then, without a cycle, a profile other
-- than $3 that has lately written for the owner $4.
-- name: cycle_counters
SELECT profile, cycle, shared_cycle FROM continuum_cycles WHERE namespace = $1 AND profile = ANY($2)
UNION ALL
SELECT * FROM (
    SELECT profile, cycle, shared_cycle FROM continuum_cycles WHERE namespace = $1 AND profile <> ''
    ORDER BY shared_cycle DESC LIMIT 2) leaders
UNION ALL
SELECT * FROM (
    SELECT profile, CAST(NULL AS BIGINT), 0 FROM (
        SELECT profile FROM continuum_entries WHERE namespace = $1 AND owner = $4
        ORDER BY position DESC LIMIT 100) newest
    WHERE profile <> $3 LIMIT 1) sharer;

-- name: set_cycle
INSERT INTO continuum_cycles VALUES ($1, $2, $3, $4)
ON CONFLICT (namespace, profile) DO UPDATE
SET cycle = excluded.cycle, shared_cycle = excluded.shared_cycle;

-- name: drop_cycle
DELETE FROM continuum_cycles WHERE namespace = $1 AND profile = $2;
