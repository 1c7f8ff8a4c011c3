"""Figures, reports and the actions that write them."""
