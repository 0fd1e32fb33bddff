-- The statements that take a stamp for a write.
--
-- A crash, a failover or a restore can take Postgres's sequence back, below stamps that Redis
-- holds. Each of them changes the server's start time or the sequence's oid. Until `skip_stamps`
-- has recorded the new pair, these statements give 0, which makes the caller skip ahead.

-- name: lock.postgres
INSERT INTO continuum_namespaces AS n (namespace, seq) VALUES ($1, 1)
ON CONFLICT (namespace) DO UPDATE SET seq = n.seq + 1
RETURNING seq, draft_bytes, watched_until, CASE (SELECT value FROM continuum_meta WHERE name = 'server')
    WHEN extract(epoch FROM pg_postmaster_start_time()) || ' ' || 'continuum_stamps'::regclass::oid
    THEN nextval('continuum_stamps') ELSE 0 END;

-- What `lock` gives, with no lock, as one more row of `key_states`: see `commit/optimistic.py`.
-- name: peek.postgres
SELECT namespace, 4, draft_bytes::text, watched_until::text, seq,
    CASE (SELECT value FROM continuum_meta WHERE name = 'server')
    WHEN extract(epoch FROM pg_postmaster_start_time()) || ' ' || 'continuum_stamps'::regclass::oid
    THEN nextval('continuum_stamps') ELSE 0 END
FROM continuum_namespaces WHERE namespace = $1;

-- Gives a row if it has become the namespace's commit $2. It never waits for the lock. It names the
-- sequence so as to fail once a later release has migrated the store.
-- name: be_next.postgres
UPDATE continuum_namespaces SET seq = $2, draft_bytes = $4
WHERE namespace = (
        SELECT namespace FROM continuum_namespaces
        WHERE namespace = $1 AND seq = $2::bigint - 1 AND watched_until = $3
        FOR NO KEY UPDATE SKIP LOCKED)
    AND 'continuum_stamps'::regclass IS NOT NULL
RETURNING seq;

-- name: stamp_and_cycle.postgres
SELECT CASE (SELECT value FROM continuum_meta WHERE name = 'server')
    WHEN extract(epoch FROM pg_postmaster_start_time()) || ' ' || 'continuum_stamps'::regclass::oid
    THEN nextval('continuum_stamps') ELSE 0 END,
    (SELECT cycle FROM continuum_cycles WHERE namespace = $1 AND profile = $2);

-- name: skip_stamps.postgres
-- The row's lock makes skips take turns, so that none sets the sequence back.
WITH noted AS (
    INSERT INTO continuum_meta VALUES ('server',
        extract(epoch FROM pg_postmaster_start_time()) || ' ' || 'continuum_stamps'::regclass::oid)
    ON CONFLICT (name) DO UPDATE SET value = excluded.value RETURNING name
)
SELECT setval('continuum_stamps', greatest(nextval('continuum_stamps'), $1::bigint) + 1000000)
FROM noted;

-- name: next_stamp.sqlite
UPDATE continuum_stamps SET value = value + 1 RETURNING value;

-- name: next_stamp.postgres
SELECT nextval('continuum_stamps');

-- name: skip_stamps.sqlite
UPDATE continuum_stamps SET value = max(value, $1) + 1 RETURNING value;

-- name: lock.sqlite
INSERT INTO continuum_namespaces (namespace, seq) VALUES ($1, 1)
ON CONFLICT (namespace) DO UPDATE SET seq = seq + 1
RETURNING seq, draft_bytes, watched_until, NULL;
