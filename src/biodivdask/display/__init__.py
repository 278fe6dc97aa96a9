"""What the analyses share for showing a result: text, tidy tables, figures and maps."""
