"""Model selection: the method, the number of components, and their merging into groups."""
