-- The graph. A node's `id` is a hash of its `viewer`, label and key. `viewer` is the one profile
-- that sees it, or empty for all. `profile` and `session` name the writer, for erasure.
CREATE TABLE continuum_nodes (
    namespace TEXT NOT NULL,
    id TEXT NOT NULL,
    label TEXT NOT NULL,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    viewer TEXT NOT NULL,
    profile TEXT NOT NULL,
    session TEXT,
    at DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION,
    bound INTEGER NOT NULL,
    properties TEXT NOT NULL,
    terms TEXT NOT NULL,
    PRIMARY KEY (namespace, id)
);
CREATE INDEX continuum_nodes_name ON continuum_nodes (namespace, substr(name, 1, 120));
CREATE INDEX continuum_nodes_key ON continuum_nodes (namespace, substr(key, 1, 120));
CREATE INDEX continuum_nodes_plans ON continuum_nodes (namespace, profile, at) WHERE label = 'Plan';
CREATE INDEX continuum_nodes_expiry ON continuum_nodes (namespace, expires_at)
    WHERE expires_at IS NOT NULL;

CREATE TABLE continuum_edges (
    namespace TEXT NOT NULL,
    source TEXT NOT NULL,
    type TEXT NOT NULL,
    target TEXT NOT NULL,
    profile TEXT NOT NULL,
    session TEXT,
    properties TEXT NOT NULL,
    PRIMARY KEY (namespace, source, type, target)
) WITHOUT ROWID;
CREATE INDEX continuum_edges_back ON continuum_edges (namespace, target, type, source);

-- Durable entries that are about a node. One that `owns` its node takes it along when deleted.
CREATE TABLE continuum_links (
    namespace TEXT NOT NULL,
    entry TEXT NOT NULL,
    node TEXT NOT NULL,
    owns INTEGER NOT NULL,
    profile TEXT NOT NULL,
    session TEXT,
    PRIMARY KEY (namespace, entry, node)
) WITHOUT ROWID;
CREATE INDEX continuum_links_node ON continuum_links (namespace, node, entry);

-- A half-precision unit vector for the text of a node that `digest` identifies.
CREATE TABLE continuum_node_vectors (
    namespace TEXT NOT NULL,
    id TEXT NOT NULL,
    digest TEXT NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (namespace, id)
);

-- What ingestion has read from each file. Only a cache: without it, all is read again.
CREATE TABLE continuum_readings (
    namespace TEXT NOT NULL,
    repository TEXT NOT NULL,
    id TEXT NOT NULL,
    head TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (namespace, repository, id)
);

-- The stamp of the last change to each graph, which tells a derived copy that it is stale.
CREATE TABLE continuum_graphs (namespace TEXT PRIMARY KEY, stamp BIGINT NOT NULL);
