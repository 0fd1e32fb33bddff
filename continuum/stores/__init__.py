"""Where records are kept: the process cache, Redis and SQL."""
