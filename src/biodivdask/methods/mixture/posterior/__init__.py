"""The posterior of the communities: sampling, folding in, and change."""
