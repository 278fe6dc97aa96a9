"""Simulation studies: how often each method recovers a known truth."""
