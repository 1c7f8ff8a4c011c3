"""Side panels of the main window, and the dialogs that they open."""
