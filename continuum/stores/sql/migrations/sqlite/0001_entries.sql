-- The namespace leads every key, so that tables can be partitioned by it.

CREATE TABLE continuum_meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE continuum_stamps (value BIGINT NOT NULL);
INSERT INTO continuum_stamps VALUES (0);

-- A write locks its namespace's row, so `seq` numbers commits in the order they become visible.
CREATE TABLE continuum_namespaces (
    namespace TEXT PRIMARY KEY,
    seq BIGINT NOT NULL DEFAULT 0,
    draft_bytes BIGINT NOT NULL DEFAULT 0,
    watched_until DOUBLE PRECISION NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- What was written. `id` is a hash of the owner and key. Layer 0 is durable, layer 1 a draft.
CREATE TABLE continuum_entries (
    namespace TEXT NOT NULL,
    id TEXT NOT NULL,
    layer INTEGER NOT NULL,
    owner TEXT NOT NULL,
    position BIGINT NOT NULL,
    version BIGINT NOT NULL,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    scope TEXT NOT NULL,
    profile TEXT NOT NULL,
    session TEXT,
    record TEXT NOT NULL,
    PRIMARY KEY (namespace, id, layer)
);
CREATE INDEX continuum_entries_order ON continuum_entries (namespace, owner, position, id);
CREATE INDEX continuum_entries_items ON continuum_entries (namespace, owner, key)
    WHERE kind IN ('store_item', 'session_item');

-- Where it is and how it is used. Narrow, because reads and moves rewrite it.
CREATE TABLE continuum_states (
    namespace TEXT NOT NULL,
    id TEXT NOT NULL,
    layer INTEGER NOT NULL,
    owner TEXT NOT NULL,
    tier TEXT NOT NULL,
    heat TEXT NOT NULL,
    life TEXT NOT NULL,
    expires_at DOUBLE PRECISION,
    read_at DOUBLE PRECISION NOT NULL,
    review BIGINT,
    todo INTEGER NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (namespace, id, layer)
) WITHOUT ROWID;
CREATE INDEX continuum_states_heat ON continuum_states (namespace, owner, heat, review);
CREATE INDEX continuum_states_todo ON continuum_states (namespace, todo) WHERE todo <> 0;
CREATE INDEX continuum_states_expiry ON continuum_states (namespace, expires_at)
    WHERE expires_at IS NOT NULL;
CREATE INDEX continuum_states_drafts ON continuum_states (namespace, read_at) WHERE layer = 1;

-- Stamps that outlive their rows: of a delete or an erasure, and of a lapsed draft.
CREATE TABLE continuum_floors (
    namespace TEXT NOT NULL,
    id TEXT NOT NULL,
    owner TEXT NOT NULL,
    stamp BIGINT NOT NULL,
    draft_stamp BIGINT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (namespace, id)
) WITHOUT ROWID;
CREATE INDEX continuum_floors_lapsed ON continuum_floors (namespace, at) WHERE stamp = 0;

-- Durable versions that were replaced.
CREATE TABLE continuum_history (
    namespace TEXT NOT NULL,
    id TEXT NOT NULL,
    version BIGINT NOT NULL,
    owner TEXT NOT NULL,
    profile TEXT NOT NULL,
    session TEXT,
    valid_from DOUBLE PRECISION NOT NULL,
    valid_to DOUBLE PRECISION NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (namespace, id, version)
);
CREATE INDEX continuum_history_time ON continuum_history (namespace, owner, valid_to);

-- Which entries quote which.
CREATE TABLE continuum_sources (
    namespace TEXT NOT NULL,
    source TEXT NOT NULL,
    id TEXT NOT NULL,
    PRIMARY KEY (namespace, source, id)
) WITHOUT ROWID;
CREATE INDEX continuum_sources_derived ON continuum_sources (namespace, id);

-- Half-precision unit vectors, one for each chunk of the text that `digest` identifies.
CREATE TABLE continuum_vectors (
    namespace TEXT NOT NULL,
    id TEXT NOT NULL,
    model TEXT NOT NULL,
    digest TEXT NOT NULL,
    chunk INTEGER NOT NULL,
    owner TEXT NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (namespace, id, model, digest, chunk)
);
CREATE INDEX continuum_vectors_digest ON continuum_vectors (namespace, digest);

-- The change feed: one row for each commit.
CREATE TABLE continuum_changes (
    namespace TEXT NOT NULL,
    seq BIGINT NOT NULL,
    stamp BIGINT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    names_keys INTEGER NOT NULL,
    changes TEXT NOT NULL,
    PRIMARY KEY (namespace, seq)
) WITHOUT ROWID;
CREATE INDEX continuum_changes_named ON continuum_changes (namespace, at) WHERE names_keys = 1;

-- Each profile's cycle. The empty profile holds the highest count in the namespace.
CREATE TABLE continuum_cycles (
    namespace TEXT NOT NULL,
    profile TEXT NOT NULL,
    cycle BIGINT NOT NULL,
    PRIMARY KEY (namespace, profile)
) WITHOUT ROWID;

-- How many moves of each sort there have been, such as `slow>glacial`.
CREATE TABLE continuum_tallies (
    namespace TEXT NOT NULL,
    name TEXT NOT NULL,
    total BIGINT NOT NULL,
    PRIMARY KEY (namespace, name)
) WITHOUT ROWID;

-- Small records that belong to no entry: leases, reports of running processes, access tokens.
CREATE TABLE continuum_registry (
    section TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    expires_at DOUBLE PRECISION,
    PRIMARY KEY (section, name)
) WITHOUT ROWID;
