"""Typed calls for the named statements in `statements/`, grouped by subject."""
