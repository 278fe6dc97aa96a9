"""What the workers run. Each module imports little, since an edit to that recomputes its shards."""
