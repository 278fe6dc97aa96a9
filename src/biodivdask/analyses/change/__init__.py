"""Change in the communities between two surveys."""
