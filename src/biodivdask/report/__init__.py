"""What leaves the store: the summary, the page and the exports, as loops over the analyses."""
