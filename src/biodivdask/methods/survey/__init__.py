"""Estimates from a stratified sample of plots."""
