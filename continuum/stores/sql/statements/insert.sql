-- Durable puts of new keys on Postgres, in one statement: see `commit/insert.py`.

-- name: insert_none.postgres
SELECT WHERE false;

-- `insert_one` and `insert_many` are `insert`, with these in the place of {rows}.

-- name: insert_one.postgres
(SELECT $6::text, $7::text, $8::text, $9::text, $10::text, $11::text, $12::text, $13::text,
        $14::text, $15::text, $16::text, $17::text, $18::float8, $19::float8, $20::bigint,
        $21::int, $22::text, $23::text, 1::bigint);

-- name: insert_many.postgres
-- The subquery hides the number of rows. Postgres would otherwise plan each call anew.
unnest((SELECT $6::text[]), (SELECT $7::text[]), (SELECT $8::text[]), (SELECT $9::text[]),
       (SELECT $10::text[]), (SELECT $11::text[]), (SELECT $12::text[]), (SELECT $13::text[]),
       (SELECT $14::text[]), (SELECT $15::text[]), (SELECT $16::text[]), (SELECT $17::text[]),
       (SELECT $18::float8[]), (SELECT $19::float8[]), (SELECT $20::bigint[]), (SELECT $21::int[]),
       (SELECT $22::text[]), (SELECT $23::text[])
) WITH ORDINALITY;

-- name: insert.postgres
-- It lands only as commit $2 + 1 of its namespace. So what it reads is current, and if it arrives
-- late, after the writer has tried again, it does nothing. It never waits for the lock.
-- $3 is the highest sequence number that the writer has seen, $4 the writer and $5 the time.
-- Drafts go to Redis without a commit. So if $25 says that there is one, the sequence number must
-- be one that a late arrival cannot have: the very next after $3, or $24 from the try before.
-- It gives the namespace's last commit before it, the number that it drew, and the stamp and
-- position of each stored put.
WITH taken AS MATERIALIZED (
    SELECT * FROM {rows} AS given (
        id, owner, key, kind, scope, profile, session, counter, body,
        tier, heat, life, expires_at, read_at, cycle, todo, state, change, place)
    -- The order keeps the planner to the primary key while the table has no statistics.
    WHERE (SELECT layer FROM continuum_states WHERE namespace = $1 AND id = given.id
           ORDER BY layer LIMIT 1) IS NULL
      AND given.cycle = coalesce(
          (SELECT cycle FROM continuum_cycles WHERE namespace = $1 AND profile = given.counter), 0)
), drawn AS MATERIALIZED (
    SELECT coalesce($24::bigint, nextval('continuum_stamps')) AS number
    WHERE EXISTS (SELECT FROM taken)
      AND $3 <= pg_sequence_last_value('continuum_stamps')
      AND (SELECT value FROM continuum_meta WHERE name = 'server') =
          extract(epoch FROM pg_postmaster_start_time()) || ' ' || 'continuum_stamps'::regclass::oid
), locked AS (
    UPDATE continuum_namespaces SET seq = seq + 1
    WHERE namespace = (SELECT namespace FROM continuum_namespaces WHERE namespace = $1 AND seq = $2
                       FOR NO KEY UPDATE SKIP LOCKED)
      AND EXISTS (SELECT FROM drawn WHERE NOT $25 OR number = coalesce($24, $3 + 1))
    RETURNING seq, ((SELECT number FROM drawn) << 25) + $4 AS stamp
), written AS MATERIALIZED (
    SELECT t.*, stamp, stamp + ((place - 1) << 10) AS position FROM taken t, locked
), entries AS (
    INSERT INTO continuum_entries
    SELECT $1, id, 0, owner, position, stamp, key, kind, scope, profile, session,
           concat(body, ',"version":', stamp, ',"position":', position, '}')
    FROM written
), states AS (
    INSERT INTO continuum_states
    SELECT $1, id, 0, owner, tier, heat, life, expires_at, read_at, cycle, todo, state FROM written
), feed AS (
    INSERT INTO continuum_changes
    SELECT $1, seq, stamp, $5::float8, 0, '[' || (SELECT string_agg(change, ',') FROM taken) || ']'
    FROM locked
)
SELECT n.seq, (SELECT number FROM drawn), w.place, w.stamp, w.position
FROM continuum_namespaces n LEFT JOIN written w ON true WHERE n.namespace = $1;

-- name: change_at
SELECT stamp, at, changes FROM continuum_changes WHERE namespace = $1 AND seq = $2;
