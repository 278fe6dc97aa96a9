"""The one Dataset that every analysis takes: counts, the plots' roles, and provenance."""
