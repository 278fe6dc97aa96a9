"""The functional groups that the data supports, what they do, and the best prediction."""
