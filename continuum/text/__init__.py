"""Plain text, with no knowledge of entries: sentences, terms, languages, dates and sameness."""
