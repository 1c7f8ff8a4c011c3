"""Reusable widgets, and the painting primitives that they share with the figures."""
