-- Entry `id` links to entry `target`. `migrations/spans.py` fills it for existing turns.
CREATE TABLE continuum_entry_links (
    namespace TEXT COLLATE "C" NOT NULL,
    target TEXT COLLATE "C" NOT NULL,
    id TEXT COLLATE "C" NOT NULL,
    kind TEXT NOT NULL,
    PRIMARY KEY (namespace, target, id, kind)
);

-- When an export of the whole store first covered a namespace. Earlier ones are not in its trail.
CREATE TABLE continuum_exported (
    namespace TEXT COLLATE "C" PRIMARY KEY,
    since DOUBLE PRECISION NOT NULL
);
INSERT INTO continuum_exported SELECT namespace, 0 FROM continuum_namespaces;

-- A mark can have a value. Each conversation has one that holds the hashes of its last messages.
ALTER TABLE continuum_observed ADD COLUMN value TEXT NOT NULL DEFAULT '';

-- How far a profile would have aged the shared entries by itself.
ALTER TABLE continuum_cycles ADD COLUMN shared_cycle BIGINT NOT NULL DEFAULT 0;
CREATE INDEX continuum_cycles_shared ON continuum_cycles (namespace, shared_cycle);

-- Entries that were forgotten for disuse can be found, so the indexes tell them from the archive.
-- A state ends with the reason for its last move.
UPDATE continuum_states SET heat = 'disused'
WHERE heat = 'forgotten' AND state LIKE '% cycles, with importance ____"]]}';

-- But not the parts of a debate whose conclusion has gone to the archive since.
UPDATE continuum_states
SET heat = 'forgotten',
    state = substr(state, 1, length(state) - 2) || ',[' || CAST(read_at AS TEXT)
        || ',"glacial","forgotten","its debate''s conclusion was archived"]]}'
WHERE heat = 'disused' AND (namespace, id) IN (
    SELECT part.namespace, part.id
    FROM continuum_entries record
    JOIN continuum_states s ON s.namespace = record.namespace AND s.id = record.id
    JOIN continuum_entries part ON part.namespace = record.namespace AND part.owner = record.owner
    WHERE record.kind = 'consensus' AND s.heat = 'forgotten' AND part.kind <> 'critique'
      AND part.key LIKE 'debate:%'
      AND substr(part.key, 1, length(record.key) - 9) || 'consensus' = record.key);

-- Running totals of the room that writes under a quota have reserved, and have finished with.
ALTER TABLE continuum_namespaces ADD COLUMN reserved_entries BIGINT NOT NULL DEFAULT 0;
ALTER TABLE continuum_namespaces ADD COLUMN reserved_bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE continuum_namespaces ADD COLUMN settled_entries BIGINT NOT NULL DEFAULT 0;
ALTER TABLE continuum_namespaces ADD COLUMN settled_bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE continuum_namespaces ADD COLUMN reserved_at DOUBLE PRECISION NOT NULL DEFAULT 0;

-- For a namespace that it has not analysed, the planner takes any index that starts with the
-- namespace for as good as the primary key. These conditions are true of every row, but keep each
-- index to the statements that ask about that column. An owner's id is unique in the store.
DROP INDEX continuum_entries_order;
CREATE INDEX continuum_entries_order ON continuum_entries (namespace, owner, position, id)
    WHERE owner IS NOT NULL;
DROP INDEX continuum_states_heat;
CREATE INDEX continuum_states_heat ON continuum_states (owner, heat, review)
    WHERE owner IS NOT NULL;
DROP INDEX continuum_history_time;
CREATE INDEX continuum_history_time ON continuum_history (owner, valid_to)
    WHERE owner IS NOT NULL;
DROP INDEX continuum_sources_derived;
CREATE INDEX continuum_sources_derived ON continuum_sources (namespace, id)
    WHERE id IS NOT NULL;
DROP INDEX continuum_vectors_digest;
CREATE INDEX continuum_vectors_digest ON continuum_vectors (namespace, digest)
    WHERE digest IS NOT NULL;
DROP INDEX continuum_index_pieces_owner;
CREATE INDEX continuum_index_pieces_owner ON continuum_index_pieces (namespace, owner)
    WHERE owner IS NOT NULL;
DROP INDEX continuum_index_members_piece;
CREATE INDEX continuum_index_members_piece ON continuum_index_members (namespace, piece)
    WHERE piece IS NOT NULL;

-- In this collation a statement can use these, and not the primary key: see `lookups.py`.
DROP INDEX continuum_nodes_name;
CREATE INDEX continuum_nodes_name ON continuum_nodes (substr(name, 1, 120), namespace COLLATE "POSIX");
DROP INDEX continuum_nodes_key;
CREATE INDEX continuum_nodes_key ON continuum_nodes (substr(key, 1, 120), namespace COLLATE "POSIX");
DROP INDEX continuum_edges_back;
CREATE INDEX continuum_edges_back ON continuum_edges (target, namespace COLLATE "POSIX", type, source);
DROP INDEX continuum_links_node;
CREATE INDEX continuum_links_node ON continuum_links (node, namespace COLLATE "POSIX", entry);
