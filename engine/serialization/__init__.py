"""The `.partwise` file format, which docs/file-format.md specifies."""
