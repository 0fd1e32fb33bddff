"""Import, export, and the bank as a file."""
