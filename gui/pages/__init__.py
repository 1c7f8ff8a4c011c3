"""Tab pages in the center of the main window."""
