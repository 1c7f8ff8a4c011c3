"""The tutorial's computations: the engine's model families and EM steps on toy datasets."""
