"""`continuum tui`: a browser for the terminal."""
