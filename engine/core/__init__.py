"""Types and utilities that every layer uses: tables, settings, diagnostics, blocks, files."""
