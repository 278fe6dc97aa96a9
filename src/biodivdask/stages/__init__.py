"""The stages of an analysis. Each plans its shards, has them run and assembles a Dataset."""
