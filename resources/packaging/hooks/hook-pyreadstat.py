"""PyInstaller cannot see the imports of pyreadstat's compiled modules."""

hiddenimports = ["narwhals.stable.v2", "pyreadstat._readstat_writer"]
