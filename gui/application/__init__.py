"""Startup, the main window, its menus, and crash recovery."""
