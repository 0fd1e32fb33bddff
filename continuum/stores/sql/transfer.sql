-- name: raise_tally
INSERT INTO continuum_tallies AS t VALUES ($1, $2, $3)
ON CONFLICT (namespace, name) DO UPDATE SET total = excluded.total WHERE t.total < excluded.total;
