"""Mixture families, their feature spaces, and the EM loop."""
