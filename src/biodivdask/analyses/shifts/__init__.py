"""When the shares of the communities changed abruptly, along a time or a gradient."""
