"""Summary statistics and text descriptions of a Result."""
