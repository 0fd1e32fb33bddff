"""Reads source files and git history into the graph. It never runs what it reads."""
