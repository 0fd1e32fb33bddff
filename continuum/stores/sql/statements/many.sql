-- Postgres's forms of the commonest writes for many rows at once, with an array for each column.
-- A statement `x_many` does what `x` does for each row, and can share one round trip with others.

-- name: put_entry_many.postgres
INSERT INTO continuum_entries SELECT * FROM unnest(
    $1::text[], $2::text[], $3::int[], $4::text[], $5::bigint[], $6::bigint[],
    $7::text[], $8::text[], $9::text[], $10::text[], $11::text[], $12::text[])
ON CONFLICT (namespace, id, layer) DO UPDATE SET
    position = excluded.position, version = excluded.version, kind = excluded.kind,
    profile = excluded.profile, session = excluded.session, record = excluded.record;

-- name: put_state_many.postgres
INSERT INTO continuum_states SELECT * FROM unnest(
    $1::text[], $2::text[], $3::int[], $4::text[], $5::text[], $6::text[],
    $7::text[], $8::float8[], $9::float8[], $10::bigint[], $11::int[], $12::text[])
ON CONFLICT (namespace, id, layer) DO UPDATE SET
    tier = excluded.tier, heat = excluded.heat, life = excluded.life,
    expires_at = excluded.expires_at, read_at = excluded.read_at, review = excluded.review,
    todo = excluded.todo, state = excluded.state;

-- name: put_floor_many.postgres
INSERT INTO continuum_floors SELECT * FROM unnest(
    $1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[], $6::float8[])
ON CONFLICT (namespace, id) DO UPDATE SET
    stamp = excluded.stamp, draft_stamp = excluded.draft_stamp, at = excluded.at;

-- name: put_history_many.postgres
INSERT INTO continuum_history SELECT * FROM unnest(
    $1::text[], $2::text[], $3::bigint[], $4::text[], $5::text[], $6::text[],
    $7::float8[], $8::float8[], $9::text[])
ON CONFLICT DO NOTHING;

-- name: put_observed_many.postgres
INSERT INTO continuum_observed SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
ON CONFLICT DO NOTHING;

-- name: set_observed_many.postgres
INSERT INTO continuum_observed SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
ON CONFLICT (namespace, owner, mark) DO UPDATE SET value = excluded.value;

-- name: set_cycle_many.postgres
INSERT INTO continuum_cycles SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[])
ON CONFLICT (namespace, profile) DO UPDATE
SET cycle = excluded.cycle, shared_cycle = excluded.shared_cycle;

-- name: put_entry_link_many.postgres
INSERT INTO continuum_entry_links SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
ON CONFLICT DO NOTHING;

-- name: tally_many.postgres
INSERT INTO continuum_tallies AS t SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[])
ON CONFLICT (namespace, name) DO UPDATE SET total = t.total + excluded.total;

-- name: add_flow_many.postgres
INSERT INTO continuum_registry AS r
SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::float8[])
ON CONFLICT (section, name) DO UPDATE
SET value = CAST(CAST(r.value AS BIGINT) + CAST(excluded.value AS BIGINT) AS TEXT);
