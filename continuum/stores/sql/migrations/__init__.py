"""Each engine's numbered schema changes, and the upgrades of data that SQL cannot express."""
