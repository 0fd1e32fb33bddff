-- The audit trail.

-- name: put_audit
INSERT INTO continuum_audit (namespace, at, action, caller, profile, session, key, detail, erasures)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9);

-- name: note_exported
INSERT INTO continuum_exported AS e VALUES ($1, $2)
ON CONFLICT (namespace) DO UPDATE SET since = excluded.since WHERE excluded.since < e.since;

-- name: exported_since
SELECT since FROM continuum_exported WHERE namespace = $1;

-- name: audited_besides_exports
SELECT 1 FROM continuum_audit WHERE namespace = $1 AND action <> 'export' LIMIT 1;

-- name: scrub_audit
UPDATE continuum_audit SET key = NULL, erasures = ''
WHERE namespace = $1 AND erasures LIKE '%' || $2 || '%' AND erasures LIKE '%' || $3 || '%';

-- name: trim_audit
DELETE FROM continuum_audit WHERE at < $1;
