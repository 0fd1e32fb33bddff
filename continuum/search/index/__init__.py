"""The search index in memory: a segment for each owner, with its postings and columns."""
