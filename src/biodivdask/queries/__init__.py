"""Questions to a run. Each reads only the chunks that it needs."""
