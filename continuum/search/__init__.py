"""Hybrid search: one ranker over in-process indexes.

A query enters at `indexes.py`. `search.py` then gets each owner's segment from `loading/`, or
candidates from `large/` if the owner is too large to load, and `ranking/` scores them.
"""
