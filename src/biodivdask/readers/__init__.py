"""From files and frames to the Dataset."""
