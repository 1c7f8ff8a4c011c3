"""Inference of a Pipeline and of the parts, from a table as read."""
