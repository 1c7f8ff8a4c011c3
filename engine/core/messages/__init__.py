"""The message template of each diagnostic, error and remedy, by code."""
