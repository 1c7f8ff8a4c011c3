"""One module for each method. Each defines a MethodSpec, which the registry lists."""
