"""The SQLite driver and its connections."""
