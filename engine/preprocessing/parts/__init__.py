"""Detection of the columns that are the parts of a whole."""
