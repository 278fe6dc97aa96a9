"""The Python functions that span the analyses. Each analysis has its own in its folder."""
