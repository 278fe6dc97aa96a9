"""The runs of one study over time: lasting names, and what changed since the last."""
