"""One module for each family of commands. Each has `register(app)`, and is found by itself."""
