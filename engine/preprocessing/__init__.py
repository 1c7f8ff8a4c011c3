"""Conversion of a file to a Dataset: orientation, part selection and row screening."""
