"""Immutable figures, each with one `paint` method for both the screen and every export."""
