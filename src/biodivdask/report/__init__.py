"""What leaves the store: the HTML page, and exported tables and figures."""
