"""Potentially identifying columns are not profiled by default. All values are synthetic."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.models.grouping import EXCLUDED
from engine.preprocessing.loading import read_pasted_text
from engine.summaries.crosstabs import compare_columns
from engine.summaries.profiled_columns import Exclusion, find_exclusions, redact_diagnostics
from tests.tables import create_table, generate_dirichlet_groups
from tests.test_engine.groupings import create_grouping

VALUES, GROUPS = generate_dirichlet_groups((120, 120))
ROW_COUNT = len(GROUPS)


def find_exclusion(name, template, distinct_count):
    """Return the Exclusion of a column of `template` formatted with 1 to `distinct_count`."""
    cells = [template.format(row_index % distinct_count + 1) for row_index in range(ROW_COUNT)]
    lines = [
        f"{cell}\t{row_index % 7}\t{100 - row_index % 7}" for row_index, cell in enumerate(cells)
    ]
    table = read_pasted_text("\n".join([f"{name}\ta\tb", *lines]))
    return find_exclusions(table.columns)[name]


@pytest.mark.parametrize("distinct_count", [8, 28])
@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("user{}@example.com", Exclusion.CONTACT),
        ("192.0.2.{}", Exclusion.CONTACT),
        ("2001:db8::{}", Exclusion.CONTACT),
        ("https://example.com/{}", Exclusion.CONTACT),
        ("+44 20 7946 09{:02}", Exclusion.CONTACT),
        ("(202) 555-01{:02}", Exclusion.CONTACT),
        ("090-0000-00{:02}", Exclusion.CONTACT),
        ("06 39 98 00 {:02}", Exclusion.CONTACT),
        ("Beispielstraße {}, Berlin", Exclusion.CONTACT),
        ("202603{:02}T101510", Exclusion.TIMESTAMP),
        ("202603{:02}", Exclusion.TIMESTAMP),
        ("{} Example Road", Exclusion.CONTACT),
        ("51.50{0:02}, -0.12{0:02}", Exclusion.LOCATION),
        ("2026-03-{:02} 10:02:00", Exclusion.TIMESTAMP),
        ("{}/3/26", Exclusion.TIMESTAMP),
        ("{} March 2026", Exclusion.TIMESTAMP),
        ("2026年3月{}日", Exclusion.TIMESTAMP),
        ("ACC-4401{:02}", Exclusion.IDENTIFIER),
        ("123e4567-e89b-12d3-a456-4266141740{:02}", Exclusion.IDENTIFIER),
        ("17725320{:02}", Exclusion.IDENTIFIER),
    ],
)
def test_column_is_excluded_by_its_values_regardless_of_its_name(
    template, expected, distinct_count
):
    assert find_exclusion("Q7", template, distinct_count) is expected


@pytest.mark.parametrize(
    ("name", "template", "distinct_count", "expected"),
    [
        ("RecipientLastName", "Surname {}", 8, Exclusion.IDENTIFIER),
        ("氏名", "名前{}", 8, Exclusion.IDENTIFIER),
        ("Customer", "{}", 40, Exclusion.IDENTIFIER),
        ("Household ID", "{}", 8, Exclusion.IDENTIFIER),
        ("Full name of respondent", "Person {}", 8, Exclusion.IDENTIFIER),
        ("Customer Name (billing)", "Person {}", 8, Exclusion.IDENTIFIER),
        ("Sales rep", "Given Family{}", 8, Exclusion.IDENTIFIER),
        ("Phone", "555-01{:02}", 3, Exclusion.CONTACT),
        ("home_lat", "51.{}", 28, Exclusion.LOCATION),
        ("Q7", "I have shopped here for {} years and will again", 28, Exclusion.FREE_TEXT),
        ("sample", "20{}7", 40, Exclusion.IDENTIFIER),
        ("Sample_ID_old", "Core {}", 8, Exclusion.IDENTIFIER),
        ("Q7", "P{}", 40, Exclusion.IDENTIFIER),
        ("Q7", "Firm number {}", 80, Exclusion.MANY_VALUES),
        ("Phone", "55501{:02}", 8, Exclusion.CONTACT),
        ("Zip code", "902{:02}", 8, Exclusion.CONTACT),
        ("Location Latitude", "51.{}", 3, Exclusion.LOCATION),
        ("Interview date", "460{:02}", 28, Exclusion.TIMESTAMP),
        ("Comments", "Remark {}", 8, Exclusion.FREE_TEXT),
        ("Q7", "I have shopped here for {} years and will again", 55, Exclusion.FREE_TEXT),
    ],
)
def test_column_is_excluded_by_its_name_and_cardinality(name, template, distinct_count, expected):
    assert find_exclusion(name, template, distinct_count) is expected


@pytest.mark.parametrize(
    ("name", "template", "distinct_count"),
    [
        ("Region", "Region {}", 47),
        ("Age", "{}", 70),
        ("Age band", "{0}0-{0}9", 7),
        ("Income", "{}1000", 60),
        ("Income band", "£{0}0,000 to £{0}9,999", 9),
        ("Email", "{}", 7),
        ("Telephone", "Yes", 2),
        ("Party ID", "Green", 3),
        ("Income band", "{0}0000-{0}9999", 9),
        ("Income band", "<{}5000", 9),
        ("Spend to date", "{}.5", 60),
        ("Minutes on phone", "{}.25", 60),
        ("Distance", "{} hour drive", 4),
        ("Email opens", "{}", 30),
        ("Customer", "Kind {}", 3),
        ("Wave", "W{}", 4),
        ("Q7", "{} - I agree with most of what this statement says", 5),
    ],
)
def test_non_identifying_columns_are_profiled(name, template, distinct_count):
    assert find_exclusion(name, template, distinct_count) is None


def test_hidden_column_is_profiled_only_if_selected():
    table = create_table(VALUES, salary=GROUPS * 1000, region=GROUPS.astype(str))
    columns = [replace(column, is_hidden=column.name == "salary") for column in table.columns]
    grouping = create_grouping(replace(table, columns=tuple(columns)), GROUPS)
    assert [comparison.column for comparison in compare_columns(grouping)] == ["region"]
    assert [comparison.column for comparison in compare_columns(grouping, ["salary"])] == ["salary"]


@given(st.lists(st.integers(1, 9), min_size=1, max_size=20), st.integers(0, 20))
def test_every_level_has_at_least_five_rows_even_in_a_selected_column(level_sizes, excluded_count):
    cells = np.repeat(
        ["", *(f"level {index}" for index in range(1, len(level_sizes)))], level_sizes
    )
    cells = np.concatenate([cells, ["common"] * (ROW_COUNT - len(cells))])
    groups = np.where(np.arange(ROW_COUNT) < excluded_count, EXCLUDED, GROUPS)
    for table in compare_columns(
        create_grouping(create_table(VALUES, answer=cells), groups), ["answer"]
    ):
        totals = dict(zip(table.levels, table.counts.sum(axis=0), strict=True))
        assert min(totals.values()) >= 5 and ROW_COUNT - excluded_count - sum(totals.values()) < 5
        for level in totals.keys() - {"(all others)", "(blank)"}:
            assert totals[level] == (cells[excluded_count:] == level).sum()


def test_box_with_fewer_than_five_values_is_suppressed():
    salary = np.linspace(1000, 9000, ROW_COUNT) ** 1.1
    salary[np.flatnonzero(GROUPS == 2)[4:]] = np.nan
    (distribution,) = compare_columns(create_grouping(create_table(VALUES, salary=salary), GROUPS))
    assert [(box.count, box.is_shown) for box in distribution.boxes] == [(120, True), (4, False)]


def test_redacted_diagnostics_quote_only_part_cells():
    rows = [f"{5550100 + index}\t{index % 7}.5\t{99 - index % 7}.5" for index in range(20)]
    rows[3], rows[4] = "ask reception\t1.5\t98.5", "5550199\t1O\t90"
    table = read_pasted_text("\n".join(["Phone\ta\tb", *rows, "", "Source: user@example.com"]))
    grouping = replace(
        create_grouping(create_table(VALUES[:20, :2], "ab"), GROUPS[:20]), table=table
    )
    assert all(
        sensitive_text in str(list(map(str, table.diagnostics)))
        for sensitive_text in ("reception", "@")
    )
    assert list(map(str, redact_diagnostics(table.diagnostics, grouping))) == [
        "Row 23 is a heading or a footnote, and was skipped.",
        "“1O” in row 6, column “a”, is not a number like the others.",
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["Sarah Okafor", "Tobias Lind", "David Chen", "Nkechi Obi"], Exclusion.IDENTIFIER),
        (["Lind, Anna", "Obi, Peter", "Chen, Xiu"], Exclusion.IDENTIFIER),
        (["Dr Okafor", "J. Lind", "Chen, X."], Exclusion.IDENTIFIER),
        (["emma", "Priya", "Thandiwe"], Exclusion.IDENTIFIER),
        (["佐藤 花子", "鈴木一郎", "東 次郎"], Exclusion.IDENTIFIER),
        (["Nkechi Obi", "Tobias Lind", "Xiu Chen", "Siân O'Neill"], Exclusion.IDENTIFIER),
        (["Ødegård, Åse", "Joost van der Berg", "TARIQ HADDAD"], Exclusion.IDENTIFIER),
        (["Full Time", "Part Time", "Self Employed"], None),
        (["Probable Renter", "Probable Homeowner", "Known Renter"], None),
        (["South Australia", "Northern Territory", "Buenos Aires"], None),
        (["New York", "North Carolina", "Georgia", "Victoria"], None),
        (["Strongly Agree", "Somewhat Agree", "Never Married"], None),
        (["S. aureus", "P. aeruginosa", "A. Yes", "B. No"], None),
        (["John Lewis", "Tesco", "Aldi"], None),
        (["Jan", "Feb", "Mar"], None),
    ],
)
def test_a_few_personal_names_are_excluded_under_any_column_name(values, expected):
    table = create_table(VALUES, Q7=np.resize(values, ROW_COUNT))
    assert find_exclusions(table.columns)["Q7"] is expected


@pytest.mark.parametrize("name", ["Brand", "Country", "Store"])
def test_category_name_overrides_the_form_of_full_names(name):
    values = np.resize(["Costa Rica", "Sri Lanka", "Burkina Faso"], ROW_COUNT)
    assert find_exclusions(create_table(VALUES, **{name: values}).columns)[name] is None
