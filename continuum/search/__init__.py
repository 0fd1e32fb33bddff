"""Hybrid search: one analyzer and one ranker over in-process indexes."""
