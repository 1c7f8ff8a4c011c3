"""The columns that name a row on screen. No report uses them."""

from engine.core.row_operations import subsample_rows
from engine.core.table import Column, Table
from engine.summaries.profiled_columns import Exclusion, find_exclusions

# Few enough columns and cells to examine between two frames.
MAX_CANDIDATE_COLUMNS, SAMPLE_SIZE = 40, 200


def find_label_columns(table: Table) -> list[Column]:
    """Return the identifier columns, best first: names, then IDs, and last those that repeat."""
    parts = set(table.suggested_parts)
    columns = [column for column in table.columns if column.name not in parts]
    columns = columns[:MAX_CANDIDATE_COLUMNS]
    samples = list(map(_sample_column, columns))
    exclusions = find_exclusions(samples)

    def compute_rank(index: int) -> tuple[bool, bool]:
        cells = [*filter(None, map(samples[index].format_cell, range(len(samples[index]))))]
        has_digits = any(character.isdigit() for cell in cells for character in cell)
        return 2 * len(set(cells)) <= len(cells), has_digits

    indices = [i for i, reason in enumerate(exclusions.values()) if reason is Exclusion.IDENTIFIER]
    return [columns[index] for index in sorted(indices, key=compute_rank)]


def _sample_column(column: Column) -> Column:
    """Return the first cells of a numeric column, which may be serial, or spread cells of text."""
    if column.numbers is None:
        assert column.text is not None
        return Column(column.name, text=subsample_rows(column.text, SAMPLE_SIZE))
    text = None if column.text is None else column.text[:SAMPLE_SIZE]
    return Column(column.name, column.numbers[:SAMPLE_SIZE], text)
