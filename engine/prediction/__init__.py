"""Assignment of a new table's rows to the groups of a fitted model."""
