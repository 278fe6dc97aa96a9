"""The store: finished shards and published runs."""
