-- The index of links between entries: entry `id` links to entry `target`. See `model/links.py`.

-- name: put_entry_link
INSERT INTO continuum_entry_links VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: drop_entry_link
DELETE FROM continuum_entry_links WHERE namespace = $1 AND target = $2 AND id = $3 AND kind = $4;

-- name: entries_linked_to
SELECT id FROM continuum_entry_links WHERE namespace = $1 AND target = $2 AND kind = ANY($3);
