"""The Qt user interface. It displays the engine's output and does no analysis itself."""
