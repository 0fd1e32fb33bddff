-- The graph. A node's `id` is a hash of its `viewer`, label and key. `viewer` is the one profile
-- that sees it, or empty for all. `profile` and `session` name the writer, for erasure.
CREATE TABLE continuum_nodes (
    namespace TEXT COLLATE "C" NOT NULL,
    id TEXT COLLATE "C" NOT NULL,
    label TEXT COLLATE "C" NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    viewer TEXT COLLATE "C" NOT NULL,
    profile TEXT COLLATE "C" NOT NULL,
    session TEXT COLLATE "C",
    at DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION,
    bound INTEGER NOT NULL,
    properties TEXT NOT NULL,
    terms TEXT NOT NULL,
    PRIMARY KEY (namespace, id)
);
-- The namespace comes second, or the planner takes these for a cheap way to scan a new namespace.
CREATE INDEX continuum_nodes_name ON continuum_nodes (substr(name, 1, 120), namespace);
CREATE INDEX continuum_nodes_key ON continuum_nodes (substr(key, 1, 120), namespace);
CREATE INDEX continuum_nodes_plans ON continuum_nodes (namespace, profile, at) WHERE label = 'Plan';
CREATE INDEX continuum_nodes_expiry ON continuum_nodes (namespace, expires_at)
    WHERE expires_at IS NOT NULL;

CREATE TABLE continuum_edges (
    namespace TEXT COLLATE "C" NOT NULL,
    source TEXT COLLATE "C" NOT NULL,
    type TEXT COLLATE "C" NOT NULL,
    target TEXT COLLATE "C" NOT NULL,
    profile TEXT COLLATE "C" NOT NULL,
    session TEXT COLLATE "C",
    properties TEXT NOT NULL,
    PRIMARY KEY (namespace, source, type, target)
);
CREATE INDEX continuum_edges_back ON continuum_edges (target, namespace, type, source);

-- Durable entries that are about a node. One that `owns` its node takes it along when deleted.
CREATE TABLE continuum_links (
    namespace TEXT COLLATE "C" NOT NULL,
    entry TEXT COLLATE "C" NOT NULL,
    node TEXT COLLATE "C" NOT NULL,
    owns INTEGER NOT NULL,
    profile TEXT COLLATE "C" NOT NULL,
    session TEXT COLLATE "C",
    PRIMARY KEY (namespace, entry, node)
);
CREATE INDEX continuum_links_node ON continuum_links (node, namespace, entry);

-- A half-precision unit vector for the text of a node that `digest` identifies.
CREATE TABLE continuum_node_vectors (
    namespace TEXT COLLATE "C" NOT NULL,
    id TEXT COLLATE "C" NOT NULL,
    digest TEXT COLLATE "C" NOT NULL,
    vector BYTEA NOT NULL,
    PRIMARY KEY (namespace, id)
);

-- What ingestion has read from each file. Only a cache: without it, all is read again.
CREATE TABLE continuum_readings (
    namespace TEXT COLLATE "C" NOT NULL,
    repository TEXT COLLATE "C" NOT NULL,
    id TEXT COLLATE "C" NOT NULL,
    head TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (namespace, repository, id)
);

-- The stamp of the last change to each graph, which tells a derived copy that it is stale.
CREATE TABLE continuum_graphs (namespace TEXT COLLATE "C" PRIMARY KEY, stamp BIGINT NOT NULL);
