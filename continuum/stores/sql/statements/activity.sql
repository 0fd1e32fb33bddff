-- Which namespaces have changed. A namespace's mark, `seq + nudged`, rises with every change.

-- name: sum_of_marks
SELECT coalesce(sum(seq + nudged), 0) FROM continuum_namespaces;

-- name: marks_of
SELECT namespace, seq + nudged FROM continuum_namespaces WHERE namespace = ANY($1);

-- The marks of the namespaces whose last change has the sequence number $1 or a later one.
-- Each row also has that number, whether an erasure left it empty, and the sum of all marks.
-- name: marks_since
SELECT n.namespace, n.seq + n.nudged,
       CASE WHEN c.stamp >> 25 > n.nudged THEN c.stamp >> 25 ELSE n.nudged END,
       CASE WHEN c.stamp >> 25 > n.nudged AND c.changes LIKE '[["reset","",""%'
            THEN NOT EXISTS (SELECT 1 FROM continuum_states s WHERE s.namespace = n.namespace)
            ELSE false END,
       (SELECT sum(seq + nudged) FROM continuum_namespaces)
FROM continuum_namespaces n
LEFT JOIN continuum_changes c ON c.namespace = n.namespace AND c.seq = n.seq
WHERE n.nudged >= $1 OR c.stamp >> 25 >= $1;

-- name: nudge.sqlite
UPDATE continuum_namespaces SET nudged = max(nudged + 1, $2) WHERE namespace = ANY($1);

-- A namespace that is locked is in a commit, which raises its mark just as well.
-- name: nudge.postgres
UPDATE continuum_namespaces SET nudged = greatest(nudged + 1, $2) WHERE namespace IN (
    SELECT namespace FROM continuum_namespaces WHERE namespace = ANY($1)
    FOR NO KEY UPDATE SKIP LOCKED);

-- Those with an expired entry, an expired node that nothing keeps, or a removed key in the feed.
-- The orders keep Postgres from looking for the first row in the whole table.
-- name: namespaces_to_sweep
SELECT n.namespace FROM continuum_namespaces n
WHERE EXISTS (SELECT 1 FROM continuum_states s
              WHERE s.namespace = n.namespace AND s.expires_at IS NOT NULL AND s.expires_at <= $1
              ORDER BY s.expires_at)
   OR EXISTS (SELECT 1 FROM continuum_changes c WHERE c.namespace = n.namespace AND c.names_keys = 1
              ORDER BY c.at)
   OR EXISTS (
    SELECT 1 FROM continuum_nodes g
    WHERE g.namespace = n.namespace AND g.expires_at IS NOT NULL AND g.expires_at <= $1
      AND NOT EXISTS (SELECT 1 FROM continuum_links l INDEXED BY continuum_links_node
                      WHERE l.namespace = g.namespace AND l.node = g.id)
    ORDER BY g.expires_at);
