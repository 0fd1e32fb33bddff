"""Markdown: memory banks, rule files, decision records and notes."""
