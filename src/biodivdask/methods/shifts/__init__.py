"""When shares changed abruptly: steps in a wandering series, or the segments of LDATS."""
