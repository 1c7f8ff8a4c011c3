"""The PowerPoint deck, in native text, tables and charts."""
