"""Sheet metadata that calamine does not report, with one module for each file format."""
