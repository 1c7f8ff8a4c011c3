import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.diagnostics import InputError
from engine.core.settings import Settings
from engine.core.table import Column, ReadOptions
from engine.models.grouping import EXCLUDED, MIN_CONFIDENCE
from engine.selection.analysis import iterate_analysis
from engine.summaries import row_listing
from engine.summaries.row_listing import (
    Listing,
    Query,
    argsort_column,
    format_clipboard_text,
    get_exclusion_reason,
    search_table,
)
from tests.tables import planted, table_of

EMPTY_SELECTION = np.empty(0, np.intp)


def create_text_column(*cells):
    return Column("name", text=np.array(cells, object))


@pytest.fixture(scope="module")
def grouping():
    values, _true_groups = planted(lead=2.2)
    values[7] = 0
    table = table_of(values, site=[f"S{index % 12}" for index in range(len(values))])
    *_, result = iterate_analysis(table, Settings(group_count=3, method="dirichlet"))
    return result.grouping


@given(st.lists(st.none() | st.integers(-3, 3), min_size=1), st.booleans(), st.booleans())
def test_sorting_is_stable_with_missing_values_last(cells, is_descending, is_text):
    observed_rows = [row_index for row_index, cell in enumerate(cells) if cell is not None]
    expected = sorted(observed_rows, key=cells.__getitem__, reverse=is_descending)
    expected += [row_index for row_index, cell in enumerate(cells) if cell is None]
    column = Column("number", np.array(cells, float))
    if is_text:
        column = create_text_column(
            *("" if cell is None else f"zone {4 * cell + 12}" for cell in cells)
        )
    assert argsort_column(column, is_descending).tolist() == expected


def test_text_sorting_ignores_case_and_character_width(monkeypatch):
    monkeypatch.setattr(row_listing, "TEXT_BATCH_SIZE", 2)
    column = create_text_column("b", "Ａ10", "東京", "a9", "C")
    assert column.text[argsort_column(column, False)].tolist() == ["a9", "Ａ10", "b", "C", "東京"]


@pytest.mark.parametrize(
    ("search_text", "expected_rows"),
    [("", [0, 1, 2]), (" nor", [0, 2]), ("トウ", [1]), ("１.５", [1]), ("4", [2]), (".*", [])],
)
def test_search_matches_text_numbers_and_row_numbers(search_text, expected_rows, monkeypatch):
    monkeypatch.setattr(row_listing, "TEXT_BATCH_SIZE", 2)
    table = table_of([[10, 15], [1.5, 9], [11.5, 8]], place=["North", "ﾄｳｷｮｳ", "far NORTH"])
    assert np.flatnonzero(search_table(table, search_text)).tolist() == expected_rows


def test_search_uses_the_decimal_mark_of_the_file():
    table = replace(table_of([[1.5, 9], [15, 8]]), options=ReadOptions(decimal=","))
    assert search_table(table, "1,5").tolist() == [True, False]


def test_numeric_search_matches_exactly_for_any_cell_format():
    column = Column("spend", np.array([112.5, 12, 112.51]), np.array(["112.50", "$12", ""], object))
    table = replace(table_of(np.ones((3, 2))), columns=(column,))
    assert (
        search_table(table, "12").tolist()
        == search_table(table, "$1").tolist()
        == [False, True, False]
    )


def test_each_subset_filter_returns_its_rows(grouping):
    def list_rows(subset, selected_rows=EMPTY_SELECTION):
        return Listing.from_query(
            grouping.table, grouping, Query(subset=subset), selected_rows
        ).rows.tolist()

    ambiguous_rows = grouping.valid_rows[grouping.assignment.confidence < MIN_CONFIDENCE].tolist()
    assert list_rows("between") == ambiguous_rows
    assert len(ambiguous_rows) == grouping.ambiguous_count > 0
    assert list_rows(2) == np.flatnonzero(grouping.groups == 2).tolist()
    assert list_rows(EXCLUDED) == [7]
    assert list_rows("selected", np.array([9, 3])) == [3, 9]
    assert "all zero" in get_exclusion_reason(grouping, 7)


def test_incremental_listing_equals_a_recomputed_listing(grouping):
    table, listing, query = grouping.table, None, Query()
    query_changes = [
        {"sort_key": "confidence"},
        {"search_text": "s1"},
        {"subset": 1},
        {"is_descending": True},
    ]
    for changes in [
        *query_changes,
        {"sort_key": table.get_column("site")},
        {"search_text": ""},
        {"sort_key": "group"},
    ]:
        query = replace(query, **changes)
        listing = Listing.from_query(table, grouping, query, EMPTY_SELECTION, listing)
        assert len(listing.rows)
        assert (
            listing.rows.tolist()
            == Listing.from_query(table, grouping, query, EMPTY_SELECTION).rows.tolist()
        )


def test_clipboard_text_escapes_formulas_but_not_negative_numbers():
    columns = [create_text_column("=1+1", 'a\t"b"\nc'), Column("x", np.array([-2.5, np.nan]))]
    lines = csv.reader(io.StringIO(format_clipboard_text(columns, np.array([1, 0]))), "excel-tab")
    assert list(lines) == [["name", "x"], ['a\t"b"\nc', ""], ["'=1+1", "-2.5"]]


def test_copying_too_many_cells_raises_input_error():
    with pytest.raises(InputError) as error_info:
        format_clipboard_text([create_text_column("a")] * 1000, np.zeros(2001, np.intp))
    assert "select 2,000 at most" in str(error_info.value.diagnostic)
