"""Searching in SQL, for an owner with too many entries to load."""
