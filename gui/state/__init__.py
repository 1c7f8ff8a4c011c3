"""Application state and background jobs. No widget is defined here."""
