"""Planning a study, running its shards on a cluster, and publishing the run."""
