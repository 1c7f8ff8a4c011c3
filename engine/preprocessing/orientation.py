"""Transposed tables, which have a sample in each column and a part in each row."""

import re
from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.diagnostics import Diagnostic, InputError, create_diagnostic
from engine.preprocessing import name_patterns
from engine.preprocessing.parts.constant_sums import ColumnSample, find_sums
from engine.preprocessing.parts.containment import TAXON_RANKS
from engine.readers import keywords, limits
from engine.readers.cells import EMPTY_CELL, NUMBER_CELL, CellArray, Row, stringify_cell
from engine.readers.column_names import are_units
from engine.readers.robust_statistics import sanitize_values
from engine.readers.table_body import TableBody

# The share of the names, or of the rows, that must indicate a transposed table.
MAJORITY_SHARE = 0.6
# Transposing is suggested above this ratio of columns to rows, for at most this many rows.
WIDE_ASPECT_RATIO, MAX_SHORT_TABLE_ROWS = 5, 30
# Above this ratio, a table whose columns are alike is transposed.
LIKELY_ASPECT_RATIO = 2
# In a long table with fewer columns, constant column sums mean each row's share of a total.
MIN_SAMPLE_COLUMNS = 8
# Fewer columns named "S1", "S2" and so on may be the answers to one question.
MIN_AMBIGUOUS_SAMPLE_COLUMNS = 20
NAME_SAMPLE_SIZE = 200
# Names with this score decide alone. With one point less, the columns must also be alike.
DECISIVE_SCORE = 2
# Columns are alike if their log sums spread this much less than those of the rows. Published tables
# with samples in rows give 0.5 (countries of every size) or more, and mostly over 2.
MAX_SPREAD_RATIO = 0.5
MIN_COMPARED_COUNT = 4
# Fewer ranks in a column of letters may be a coincidence.
MIN_RANK_COUNT = 3

_CODE = re.compile(r"(?=.*\d).*[^\W\d].*")  # has a digit and a letter
_SHORT_CODE = re.compile(r"\D{0,12}\d[\w.-]*")
_QUANTITY = re.compile(r"\W*\d.*")
_LENGTH_UNIT = re.compile(r"(?<![^\W_])(?:[mµμu]m|phi|φ)(?![^\W_])")


def is_transposed(body: TableBody) -> bool:
    """Return whether the names and the values indicate a transposed `body`."""
    label_index, sample_indices = _find_label_and_sample_columns(body)
    if len(sample_indices) < 2 or len(body) < 2:
        return False
    score = _score_names(body, label_index, sample_indices)
    if len(body) > limits.MAX_COLUMNS and score < DECISIVE_SCORE:
        return False
    columns = [body.columns[column_index].amounts for column_index in sample_indices]
    if score < DECISIVE_SCORE:
        values = np.array(columns)
        is_supported = score == DECISIVE_SCORE - 1 and are_columns_alike(values, MAX_SPREAD_RATIO)
        if not (is_supported or _has_constant_column_sums(values) or _are_cumulative(values)):
            return False
    return _compute_part_coverage(columns, is_exact_required=True) < MAJORITY_SHARE


def _score_names(body: TableBody, label_index: int | None, sample_indices: list[int]) -> int:
    """Return the evidence in the names that the columns are samples. It may be negative."""
    if label_index is None:
        return 0
    names = [body.names[index] for index in sample_indices[:NAME_SAMPLE_SIZE]]
    label_cells = body.columns[label_index][:NAME_SAMPLE_SIZE]
    labels = list(filter(None, map(label_cells.format_cell, range(len(label_cells)))))
    has_repeated_labels = len(set(labels)) < MAJORITY_SHARE * len(labels)  # as in long form
    if has_repeated_labels or _compute_share(name_patterns.PART_NAME, names) >= MAJORITY_SHARE / 2:
        return 0
    header = keywords.tokenize_name(body.names[label_index])
    tokens = list(map(keywords.tokenize_name, names))
    leading_names = map(keywords.tokenize_name, body.names[:MIN_COMPARED_COUNT])
    has_taxon_ids = any(map(name_patterns.TAXON_ID.fullmatch, leading_names))
    if (
        name_patterns.PART_COLUMN_HEADER.fullmatch(header)
        or _compute_share(name_patterns.PART_NAME, labels) >= MAJORITY_SHARE
        or _compute_share(name_patterns.SAMPLE_NAME, tokens) >= MAJORITY_SHARE
        or _find_ranks(body, np.arange(len(body)))
        or (len(names) >= MIN_COMPARED_COUNT and has_taxon_ids)
    ):
        return DECISIVE_SCORE
    codes = [name for name in tokens if not name_patterns.NUMBERED_VARIABLE.search(name)]
    has_coded_names = _compute_share(_CODE, codes) * len(codes) >= MAJORITY_SHARE * len(names)
    if _is_size_column(body, label_index):
        return 1 + has_coded_names
    if name_patterns.AMBIGUOUS_PART_COLUMN_HEADER.search(header):
        # A few species may be the samples.
        return 1 + (has_coded_names and not _is_wide_with_named_rows(body))
    if len(names) < MIN_SAMPLE_COLUMNS or keywords.SAMPLE_COLUMN_HEADER.search(header):
        return 0
    has_sample_codes = len(names) >= MIN_AMBIGUOUS_SAMPLE_COLUMNS and (
        _compute_share(name_patterns.AMBIGUOUS_SAMPLE_NAME, tokens) >= MAJORITY_SHARE
    )
    has_coded_labels = _compute_share(_SHORT_CODE, labels) >= MAJORITY_SHARE
    is_wide = _is_wide_with_named_rows(body, LIKELY_ASPECT_RATIO) and len(
        codes
    ) >= MAJORITY_SHARE * len(names)
    is_wide &= not {"1", "2", "3"} <= set(names)  # hours or ages, unlike depths
    return (has_coded_names or is_wide) + has_sample_codes - has_coded_labels


def _compute_share(pattern: re.Pattern[str], names: Sequence[str]) -> float:
    return sum(bool(pattern.fullmatch(name)) for name in names) / max(len(names), 3)


def _is_size_column(body: TableBody, index: int) -> bool:
    """Return whether column `index` is named as a size and lists sizes in order, as sieves do."""
    if not name_patterns.SIZE.search(keywords.tokenize_name(body.names[index])):
        return False
    cells = body.columns[index]
    if cells.is_numeric.mean() < MAJORITY_SHARE:  # ranges, or sizes with their units
        labels = cells[:NAME_SAMPLE_SIZE].texts.tolist()
        return _compute_share(_QUANTITY, labels) >= MAJORITY_SHARE
    steps = np.diff(cells.values[(cells.kinds == NUMBER_CELL) & (cells.values != 0)])
    return len(steps) > 1 and bool((steps > 0).all() or (steps < 0).all())


def are_columns_alike(values: FloatArray, max_spread_ratio: float) -> bool:
    """Return whether the file's rows differ in magnitude more than its columns do.

    Parts differ in abundance, while samples resemble one another. `values` is columns × rows.
    """
    amounts = sanitize_values(values).clip(0)
    column_sums, row_sums = amounts.sum(axis=1), amounts.sum(axis=0)
    if min(np.count_nonzero(column_sums), np.count_nonzero(row_sums)) < MIN_COMPARED_COUNT:
        return False
    column_spread, row_spread = (np.log(sums[sums > 0]).std() for sums in (column_sums, row_sums))
    return bool(column_spread < max_spread_ratio * row_spread)


def _are_cumulative(values: FloatArray) -> bool:
    """Return whether the file's columns each rise or fall to 100. `values` is columns × rows."""
    steps = np.nan_to_num(np.diff(sanitize_values(values)[:, ~np.isnan(values).any(axis=0)]))
    if steps.shape[1] < MIN_COMPARED_COUNT - 1:
        return False
    is_monotonic = max((steps >= 0).all(axis=1), (steps <= 0).all(axis=1), key=np.sum)
    is_complete = np.abs(sanitize_values(values).max(axis=1) - 100) < 0.5
    return bool(is_monotonic.all() and (steps.any(axis=1) & is_complete).mean() >= MAJORITY_SHARE)


def _is_wide_with_named_rows(body: TableBody, ratio: float = WIDE_ASPECT_RATIO) -> bool:
    """Return whether `body` is wide and most row labels, like most part names, have no digits."""
    if len(body) > MAX_SHORT_TABLE_ROWS or len(body.columns) <= ratio * len(body):
        return False
    return any(
        len(labels := set(cells.texts) - {""}) >= MAJORITY_SHARE * len(body)
        and _compute_share(_CODE, list(labels)) < 1 - MAJORITY_SHARE
        for cells in body.columns
        if not cells.is_numeric.any()
    )


def _has_constant_column_sums(values: FloatArray) -> bool:
    """Return whether the file's columns sum to a round total. `values` is columns × rows."""
    rows = values.T[~np.isnan(values).all(axis=0)]
    if len(rows) < 2 or len(values) < min(len(rows), MIN_SAMPLE_COLUMNS):
        return False
    # Too many rows for a subset search: sum all of them, with or without a total row.
    if len(rows) > MAX_SHORT_TABLE_ROWS:
        sums = sanitize_values(rows).sum(axis=0)
        expected_totals = np.array([[1], [2], [100], [200]])
        return bool(((np.abs(sums / expected_totals - 1) < 0.01).mean(axis=1) > 0.9).any())
    return _compute_part_coverage(list(rows), is_exact_required=len(values) < 2 * len(rows)) >= 0.5


def _compute_part_coverage(columns: Sequence[FloatArray], is_exact_required: bool) -> float:
    """Return the share of `columns` that are parts of a composition with a round total."""
    covered_mask = np.zeros(len(columns), bool)
    sample = ColumnSample.from_columns(
        columns, likely_part_mask=~covered_mask, oxide_mask=covered_mask.copy()
    )
    for column_sum in find_sums(sample) if len(sample.values) > 2 or len(columns) > 2 else ():
        if column_sum.has_round_total and (column_sum.is_exact or not is_exact_required):
            covered_mask |= column_sum.member_mask | column_sum.find_trace_parts()
    return float(covered_mask.mean())


def _find_label_and_sample_columns(body: TableBody) -> tuple[int | None, list[int]]:
    """Return the index of the column that would name the parts, or None, and the samples'."""
    numeric_indices = body.find_numeric_columns()
    names = list(map(keywords.tokenize_name, body.names))
    size_indices = [index for index in range(len(names)) if _is_size_column(body, index)]
    sample_indices = [
        index
        for index in numeric_indices
        if index not in size_indices
        and not keywords.ID.fullmatch(names[index].rpartition(" ")[2])
        and not name_patterns.PART_DESCRIPTOR.fullmatch(names[index])
    ]
    has_part_header = name_patterns.PART_COLUMN_HEADER.fullmatch(names[0])
    if has_part_header or (size_indices and size_indices[0] <= min(numeric_indices, default=0)):
        label_index = 0 if has_part_header else size_indices[0]
        return label_index, [index for index in sample_indices if index != label_index]
    # A name is a better label than its code, even if a few names are repeated.
    distinct_counts = {
        index: len(set(body.columns[index][:NAME_SAMPLE_SIZE].texts) - {""})
        * (1 if keywords.ID.search(names[index]) or names[index] == "code" else 1.25)
        for index in sorted(set(range(len(names))) - set(numeric_indices))
    }
    nonempty_indices = filter(distinct_counts.get, distinct_counts)
    name_index = max(nonempty_indices, key=distinct_counts.__getitem__, default=None)
    if name_index == 1:  # after the parts' numbers
        sample_indices = [index for index in sample_indices if index]
    return name_index, sample_indices


def _select_first_measure(names: list[str], sample_indices: list[int]) -> list[int]:
    """Return one column for each sample, if each has several, such as "A reads" and "A share"."""
    stems, _, suffixes = zip(
        *(keywords.tokenize_name(names[index]).rpartition(" ") for index in sample_indices),
        strict=True,
    )
    measures = set(suffixes)
    is_grid = len(set(stems)) * len(measures) == len(sample_indices) > len(measures)
    # Other suffixes, such as "before" or "2", are replicates.
    if is_grid and any(map(name_patterns.RELATIVE_MEASURE.fullmatch, measures)):
        return [
            index
            for index, each in zip(sample_indices, suffixes, strict=True)
            if each == suffixes[0]
        ]
    return sample_indices


def _find_units(body: TableBody, sample_indices: list[int], rows: IntArray) -> list[str]:
    """Return the cells in `rows` of the column that gives each part's unit, if there is one."""
    for index in sorted(set(range(len(body.columns))) - set(sample_indices)):
        cells = list(map(body.columns[index].format_cell, rows.tolist()))
        if are_units(list(filter(None, cells)), [body.names[index]]):
            return cells
    return []


def _find_ranks(body: TableBody, rows: IntArray) -> list[str]:
    """Return a rank's letter for each of `rows`, if a column lists taxa of several ranks."""
    for name, cells in zip(body.names, body.columns, strict=True):
        if name_patterns.RANK_COLUMN_HEADER.fullmatch(tokens := keywords.tokenize_name(name)):
            texts = [cells.format_cell(row).lower() for row in rows[: limits.MAX_COLUMNS].tolist()]
            # mothur numbers the ranks, and Kraken writes "S" or "S1".
            numbered_ranks = dict(enumerate("r" + TAXON_RANKS[1:])) if "tax" in tokens else {}
            letters = {str(number): letter for number, letter in numbered_ranks.items()}
            letters |= {word: word[0] for word in name_patterns.RANK_WORDS}
            ranks = [letters.get(text, text if len(text) < 3 else "r") for text in texts]
            if len(set(ranks) & set(TAXON_RANKS)) >= MIN_RANK_COUNT:
                return ranks
    return []


def _format_part_names(body: TableBody, label_index: int | None, rows: IntArray) -> list[str]:
    """Return the labels of `rows`. A bare size takes its header's unit, and a taxon its rank."""
    if label_index is None:
        return [""] * len(rows)
    cells, unit = body.columns[label_index], _LENGTH_UNIT.search(body.names[label_index])
    labels = [
        cells.format_cell(row) + (f" {unit[0]}" if unit and cells.is_numeric[row] else "")
        for row in rows.tolist()
    ]
    if (ranks := _find_ranks(body, rows)) and not any(map(name_patterns.TAXON_RANK.match, labels)):
        return [f"{rank}__{label}" for rank, label in zip(ranks, labels, strict=True)]
    return labels


def transpose_body(
    body: TableBody, leading_rows: Sequence[Row], decimal: str
) -> tuple[TableBody, IntArray]:
    """Return `body` transposed, and the index of the file row that each new column came from.

    `leading_rows`, which precede the values and describe the samples, become the first columns.
    """
    label_index, sample_indices = _find_label_and_sample_columns(body)
    if not sample_indices:
        diagnostic = create_diagnostic("no-numbers")
        raise InputError(diagnostic.with_remedy("use-rows-as-samples", is_transposed=False))
    sample_indices = _select_first_measure(body.names, sample_indices)
    sample_columns = [body.columns[index] for index in sample_indices]
    nonempty_counts = body.count_per_row([column.kinds != EMPTY_CELL for column in sample_columns])
    numeric_counts = body.count_per_row([column.is_numeric for column in sample_columns])
    row_indices = np.flatnonzero((numeric_counts > 0) | (2 * nonempty_counts > len(sample_indices)))
    if len(row_indices) > limits.MAX_COLUMNS:
        diagnostic = create_diagnostic(
            "too-many-parts", count=len(row_indices), most=limits.MAX_COLUMNS
        )
        raise InputError(diagnostic.with_remedy("use-rows-as-samples", is_transposed=False))

    names, columns, source_row_indices = [], [], []
    for row_index, row in enumerate(leading_rows):
        cells = [row[index] if index < len(row) else "" for index in sample_indices]
        if 2 * sum(cell != "" for cell in cells) > len(sample_indices):
            if label_index is not None and label_index < len(row):
                names.append(stringify_cell(row[label_index]))
            else:
                names.append("")
            columns.append(CellArray.parse_cells(cells, decimal))
            source_row_indices.append(row_index)
    units = dict(enumerate(_find_units(body, sample_indices, row_indices), len(names)))
    names += _format_part_names(body, label_index, row_indices)
    all_cells = CellArray.concatenate_chunks([column[row_indices] for column in sample_columns])
    stride = len(row_indices)
    columns += [all_cells[np.arange(offset, len(all_cells), stride)] for offset in range(stride)]
    source_row_indices.extend(body.source_row_numbers[row_indices] - 1)
    transposed_body = TableBody(names, columns, np.array(sample_indices) + 1, units)
    return transposed_body, np.array(source_row_indices, np.intp)


def create_orientation_diagnostics(
    body: TableBody, was_transposed: bool, has_constant_total: bool
) -> list[Diagnostic]:
    if was_transposed:
        diagnostic = create_diagnostic("transposed")
        return [diagnostic.with_remedy("use-rows-as-samples", is_transposed=False)]
    if not has_constant_total and _is_wide_with_named_rows(body):
        diagnostic = create_diagnostic("wide")
        return [diagnostic.with_remedy("use-columns-as-samples", is_transposed=True)]
    return []
