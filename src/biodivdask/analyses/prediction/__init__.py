"""New plots under a finished run: their communities, and their function."""
