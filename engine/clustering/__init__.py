"""The method registry, and fitting each method with a given number of components."""
