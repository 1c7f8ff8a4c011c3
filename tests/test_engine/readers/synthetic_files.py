"""Synthetic tables, with helpers that serialize and compare them."""

import csv
import io

import numpy as np
import xlsxwriter

PARTS = ("sand", "silt", "clay")
SOILS = [
    ["North field", 77.5, 19.5, 3.0],
    ["River bank", 41.9, 24.9, 33.2],
    ["Old quarry", 50.7, 36.1, 13.2],
    ["Hill top", 12.2, 40.9, 46.9],
    ["Marsh", 70.0, 26.5, 3.5],
    ["Orchard", 26.5, 32.2, 41.3],
]
HEADER = ["site", *PARTS]
VALUES = np.array([row[1:] for row in SOILS])


def format_delimited(rows, separator=",", format_number=str, **dialect):
    """Return `rows` as delimited text, with `format_number` applied to each number."""
    buffer = io.StringIO()
    dialect = {"lineterminator": "\n", **dialect}
    csv.writer(buffer, delimiter=separator, **dialect).writerows(
        [
            cell if isinstance(cell, str) else "" if cell != cell else format_number(cell)
            for cell in row
        ]
        for row in rows
    )
    return buffer.getvalue()


def xlsx(origin=(0, 0), cell_format=None, **sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for row_index, row in enumerate(rows):
                sheet.write_row(
                    origin[0] + row_index,
                    origin[1],
                    row,
                    cell_format and workbook.add_format(cell_format),
                )
    return buffer.getvalue()


def format_columns(**columns):
    values = [np.asarray(column).tolist() for column in columns.values()]
    return format_delimited([list(columns), *zip(*values, strict=True)])


def generate_shares(row_count, part_count, decimals=1, seed=0, alpha=3.0):
    """Return columns of Dirichlet percentages, keyed by part name."""
    values = 100 * np.random.default_rng(seed).dirichlet(
        np.broadcast_to(alpha, part_count), row_count
    )
    return {f"p{part_index}": column for part_index, column in enumerate(values.round(decimals).T)}


def generate_amounts(row_count, part_count, seed=0):
    values = (
        np.random.default_rng(seed).lognormal(6, 1, (part_count, row_count)).round().astype(int)
    )
    return {f"p{part_index}": column for part_index, column in enumerate(values)}


def format_decimal_comma(number):
    return str(number).replace(".", ",")


def get_numbers(table, names=None):
    return np.column_stack(
        [table.get_column(name).numbers for name in names or table.suggested_parts]
    )


def get_diagnostic_codes(table):
    return [diagnostic.code for diagnostic in table.diagnostics]


def format_cells(table):
    return {
        column.name: [column.format_cell(row_index) for row_index in range(table.row_count)]
        for column in table.columns
    }
