"""Continuum's own export, in JSON Lines."""
