"""Vector indexes: the built-in exact one, and other engines behind the same protocol."""
