"""From segments and a query to scored hits. Nothing here does I/O."""
