"""The cluster, and running shards on it."""
