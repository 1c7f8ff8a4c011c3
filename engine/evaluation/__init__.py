"""Evaluation of a Result: the stability of its groups, and agreement with other methods."""
