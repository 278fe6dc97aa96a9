"""What the shares of the communities depend on, and where they lie."""
