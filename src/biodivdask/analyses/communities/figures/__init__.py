"""Figures of the communities."""
