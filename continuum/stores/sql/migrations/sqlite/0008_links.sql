-- Entry `id` links to entry `target`. `migrations/spans.py` fills it for existing turns.
CREATE TABLE continuum_entry_links (
    namespace TEXT NOT NULL,
    target TEXT NOT NULL,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    PRIMARY KEY (namespace, target, id, kind)
) WITHOUT ROWID;

-- When an export of the whole store first covered a namespace. Earlier ones are not in its trail.
CREATE TABLE continuum_exported (
    namespace TEXT PRIMARY KEY,
    since DOUBLE PRECISION NOT NULL
) WITHOUT ROWID;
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
