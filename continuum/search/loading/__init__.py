"""Loads segments from the store, and keeps them current with its changes and vectors."""
