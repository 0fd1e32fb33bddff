"""The Postgres driver and its connections."""
