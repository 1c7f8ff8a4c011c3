import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from engine.summaries.banner import create_banner, get_letter
from engine.summaries.highlights import describe_members
from engine.summaries.level_order import order_levels
from tests.tables import create_table, create_weighted_table
from tests.test_engine.groupings import create_grouping

GROUPS = np.repeat([1, 2, 3], 200)


def create_test_banner(groups=GROUPS, weights=None, **columns):
    values = np.ones((len(groups), 2))
    table = create_table(values, **columns)
    if weights is not None:
        table = create_weighted_table(values, weights, **columns)
    return create_banner(create_grouping(table, groups), list(columns))


def create_answers(*yes_counts):
    return np.concatenate([np.repeat(["yes", "no"], [count, 200 - count]) for count in yes_counts])


def test_percentages_indices_and_letters_match_a_calculation_by_hand():
    banner = create_test_banner(owner=create_answers(140, 100, 90))
    no_row, yes_row = banner.sections[0].rows
    assert (yes_row.total, *yes_row.values) == pytest.approx([0.55, 0.7, 0.5, 0.45])
    assert list(map(yes_row.format_index, range(3))) == ["127", "91", "82"]
    assert list(map(yes_row.format_letters, range(3))) == ["BC", "", ""]
    assert list(map(no_row.format_letters, range(3))) == ["", "A", "A"]
    assert yes_row.directions.tolist() == [1, 0, -1]
    assert banner.sections[0].comparison.format_test() == "χ²(2) = 28.3, p < 0.001, V = 0.22"
    assert describe_members(banner) == [
        "More often “yes” (owner: 70% against 55%).",
        "No other column clearly sets it apart.",
        "More often “no” (owner: 55% against 45%).",
    ]


def test_uneven_weights_remove_letters_by_reducing_the_effective_base():
    answers, weights = create_answers(130, 100, 100), np.tile([1.0] * 9 + [20], 60)
    assert create_test_banner(owner=answers).sections[0].rows[1].format_letters(0) == "BC"
    banner = create_test_banner(weights=weights, owner=answers)
    assert banner.effective_bases == pytest.approx(np.array([60, 20, 20, 20]) * 29**2 / 409)
    (section,) = banner.sections
    assert section.rows[1].values == pytest.approx([0.65, 0.5, 0.5])
    effective_counts = section.comparison.shares * banner.effective_bases[1]
    assert section.comparison.test.p_value == pytest.approx(
        stats.chi2_contingency(effective_counts).pvalue
    )
    assert not section.rows[1].exceeds.any()


def test_effect_sizes_are_cramers_v_and_the_correlation_ratio():
    rng = np.random.default_rng(0)
    age, kind = rng.normal(40 + 3 * GROUPS, 9), rng.binomial(3, GROUPS / 4).astype(str)
    banner = create_test_banner(age=age, kind=kind)
    sizes = {s.comparison.column: s.comparison.effect_size for s in banner.sections}
    fitted_means = pd.Series(age).groupby(GROUPS).transform("mean")
    assert sizes == pytest.approx(
        {
            "age": stats.pearsonr(age, fitted_means).statistic,
            "kind": stats.contingency.association(pd.crosstab(GROUPS, kind)),
        }
    )


@pytest.mark.parametrize(
    ("group_sizes", "weight_spread"), [((200, 150, 100), 0), ((400, 60, 25, 12), 0.8)]
)
def test_few_banners_of_unrelated_columns_have_any_letter(group_sizes, weight_spread):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(len(group_sizes)), group_sizes) + 1
    row_count, marked_count = len(groups), 0
    for _ in range(150):
        is_young = rng.random(row_count) < 0.15
        banner = create_test_banner(
            groups,
            np.exp(weight_spread * (rng.normal(size=row_count) + is_young)),
            young=is_young * 1,
            kind=rng.geometric(0.4, row_count).clip(max=9),
            income=rng.lognormal(size=row_count),
        )
        rows = [row for section in banner.sections for row in section.rows]
        marked_count += any(row.exceeds.any() or row.directions.any() for row in rows)
    assert marked_count <= stats.binom.ppf(0.95, 150, 0.05)


def test_tiny_group_has_no_figures():
    groups = np.repeat([1, 2, 3], [40, 40, 3])
    banner = create_test_banner(groups, age=np.arange(83) / 2, kind=np.arange(83) % 2)
    rows = [row for section in banner.sections for row in section.rows]
    assert {row.format_value(row.values[2]) for row in rows} == {"–"}
    assert banner.notes[-1] == "A group with a base under 10 is not tested."


def test_many_numeric_codes_are_categories_if_the_name_says_so():
    codes = np.arange(600) % 20 + 1
    banner = create_test_banner(region=codes, visits=codes)
    labels = {s.comparison.column: [row.label for row in s.rows] for s in banner.sections}
    assert labels == {
        "region": list(map(str, range(1, 21))),
        "visits": ["Mean", "Median", "Lower quartile", "Upper quartile"],
    }


def test_sixteen_bands_keep_their_order_and_are_described_as_a_range():
    bands = np.array([f"${5000 * n:,}-${5000 * n + 4999:,}" for n in range(16)])
    indices = np.where(GROUPS == 1, 8 + np.arange(600) % 8, np.arange(600) % 16)
    banner = create_test_banner(income=bands[indices])
    assert [row.label for row in banner.sections[0].rows] == bands.tolist()
    assert describe_members(banner)[0] == (
        "More often “$40,000-$44,999 or higher” (income: 100% against 67%)."
    )
    names, shares = banner.sections[0].comparison.merge_levels(8)
    assert names[0] == "$0-$4,999 to $5,000-$9,999"
    assert shares[0] == pytest.approx([0] * 4 + [0.25] * 4)


@pytest.mark.parametrize(
    "levels",
    [
        "Under 15K|15-24K|75-99K|100-124K|250K+|Prefer not to say",
        "Less than £500|£500 to £999|£1,000 to £9,999|£10,000|More than £10,000",
        "None|500-1k|1k-5k|900k-1m|Over 1m",
        "Under 30 minutes|30-59 minutes|1-2 hours|1 day or more",
        "200万円未満|200〜400万円|1,000〜1,500万円|1億円以上|わからない",
        "Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree|Don’t know",
        "Never|Rarely|Sometimes|Often|Always",
        "< hs diploma|hs diploma|some college|bachelor's degree|master's degree|doctoral degree",
        "不満|やや不満|どちらともいえない|やや満足|満足",
        "Monday|Tuesday|Wednesday|Sunday",
        "east|North|zone 2|Zone 10|Other",
    ],
)
@given(random=st.randoms())
def test_levels_are_put_in_their_own_order(levels, random):
    expected = levels.split("|")
    names = random.sample(expected, len(expected))
    assert [names[index] for index in order_levels(names)[0]] == expected


def test_value_labels_decide_the_order():
    assert order_levels(["Low", "High"], ["High", "Low"]) == ([1, 0], 0)


@given(
    st.lists(
        st.tuples(st.integers(1, 3), st.floats(), st.text("a1,-k<", max_size=3)),
        min_size=1,
        max_size=8,
    ),
    st.booleans(),
)
def test_letters_always_point_to_a_lower_figure(rows, is_weighted):
    groups, numbers, texts = (np.repeat(cells, 12) for cells in zip(*rows, strict=True))
    numbers = numbers + np.arange(len(groups)) * (groups == 1)
    weights = 1.0 + np.arange(len(groups)) % 3 if is_weighted else None
    banner = create_test_banner(groups, weights, number=numbers, answer=texts)
    assert len(describe_members(banner)) == groups.max()
    for row in (row for section in banner.sections for row in section.rows):
        assert all(row.values[i] > row.values[j] for i, j in np.argwhere(row.exceeds))


def test_letters_continue_after_z():
    assert list(map(get_letter, [0, 25, 26, 52])) == ["A", "Z", "AA", "BA"]
