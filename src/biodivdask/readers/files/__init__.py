"""What both readers need of a file: unpacking, decoding and finding its header."""
