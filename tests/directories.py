"""Directory snapshots, for comparing file contents before and after a write."""


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}
