"""File formats, header detection and cell parsing. Part selection is not in this package."""
