"""The ways of observing a plot, one to a file. Each is an `Observed`."""
