"""Export of results as CSV files, Excel workbooks and text."""
