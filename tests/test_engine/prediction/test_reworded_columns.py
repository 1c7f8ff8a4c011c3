"""Tests of matching the columns of a wave whose questions were reworded, renumbered or moved."""

import csv

import numpy as np
import pytest

from engine.core.settings import Settings
from engine.core.transforms import Filter, Merge, Weight
from engine.prediction.assignment import MismatchError, assign_rows
from engine.prediction.column_matching import UnmatchedPartsError
from engine.preprocessing.loading import read_table
from engine.preprocessing.pipeline.application import apply_pipeline, map_parts
from engine.selection.analysis import run_analysis
from engine.summaries.part_names import strip_common_prefix
from tests.tables import get_diagnostic_codes

ITEMS = ("Food", "Food away from home", "Fuel", "Travel", "Other")
QUESTION = "Thinking about last month, how was your spending divided? - {}"
REWORDED = "In the past month, how was your spending divided? - {}"
IDEAL = "If you could choose freely, what would your ideal budget be? - {}"
RNG = np.random.default_rng(0)
VALUES = 100 * RNG.dirichlet([40, 20, 10, 5, 25], 60)
IDEAL_VALUES = 100 * RNG.dirichlet([5, 10, 20, 40, 25], 60)


def create_columns(template, code="Q4", items=ITEMS, values=VALUES):
    """Return a code, a header and cells for each item."""
    return [
        (f"{code}_{index + 1}" if code else "", template.format(item), values[:, index])
        for index, item in enumerate(items)
    ]


@pytest.fixture
def read_columns(tmp_path):
    def read_columns(columns):
        codes, headers, cells = zip(*columns, strict=True)
        with (path := tmp_path / "wave.csv").open("w", encoding="utf-8", newline="") as file:
            header_rows = [codes, headers] if any(codes) else [headers]
            csv.writer(file).writerows([*header_rows, *zip(*cells, strict=True)])
        return read_table(path)

    return read_columns


@pytest.fixture
def assign_columns(read_columns):
    def assign_columns(fitted_columns, columns, *transforms, overrides=None):
        table = apply_pipeline(read_columns(fitted_columns), transforms)
        parts = map_parts(table, tuple(header for _code, header, _cells in fitted_columns[:5]))
        result = run_analysis(table, Settings(parts=parts, method="kmeans", group_count=2))
        grouping = assign_rows(result, read_columns(columns), overrides)
        assert grouping.values == pytest.approx(result.grouping.values)
        return grouping

    return assign_columns


@pytest.mark.parametrize("code", ["", "Q4", "Q9"])
@pytest.mark.parametrize(
    "template",
    [
        REWORDED,
        "{}",
        "{}: share of your spending last month",
        "How was your spending divided in May? [{}]",
        "What share of your spending went on {} last month?",
    ],
)
def test_items_are_matched_in_any_order_whatever_their_codes(assign_columns, template, code):
    order = RNG.permutation(5)
    columns = create_columns(template, code, np.array(ITEMS)[order], VALUES[:, order])
    grouping = assign_columns(create_columns(QUESTION), columns)
    assert grouping.source_columns == tuple(map(template.format, ITEMS))
    assert [each.name for each in grouping.table.columns] == [each[1] for each in columns]
    assert get_diagnostic_codes(grouping.diagnostics) == ["reworded"]


def test_codes_in_the_headers_and_japanese_wording_are_understood(assign_columns):
    items = ("食費", "外食費", "光熱費", "交通費", "その他")
    fitted_items = [f"Q4_{n}. 先月の支出の内訳を教えてください。{s}" for n, s in enumerate(items)]
    new_items = [f"Q5_{4 - n}. 最近の支出の内訳は？{s}" for n, s in enumerate(items)]
    assign_columns(
        create_columns("{}", "", fitted_items), create_columns("{}", "", new_items)[::-1]
    )


@pytest.mark.parametrize("codes", [("Q4", "Q5"), ("Q5", "Q4"), ("", "")])
def test_second_question_with_the_same_items_is_not_taken(assign_columns, codes):
    columns = create_columns(IDEAL, codes[1], values=IDEAL_VALUES)
    assign_columns(create_columns(QUESTION), columns + create_columns(REWORDED, codes[0]))


@pytest.mark.parametrize(
    ("other_columns", "columns"),
    [
        ([], create_columns(IDEAL, "Q7")),
        # Another fitted question remains, reworded and under the code of the dropped one.
        (create_columns(IDEAL, "Q5"), create_columns(IDEAL.replace("freely", "now"))),
        ([], create_columns("Last month, 1 - {}", "") + create_columns("Last month, 2 - {}", "")),
    ],
)
def test_doubtful_question_is_only_suggested(assign_columns, other_columns, columns):
    with pytest.raises(UnmatchedPartsError) as error_info:
        assign_columns(create_columns(QUESTION) + other_columns, columns)
    suggestions = error_info.value.suggestions
    assert [suggestions[QUESTION.format(item)].split(" - ")[-1] for item in ITEMS] == list(ITEMS)


def test_renamed_item_is_matched_by_its_code_with_a_note(assign_columns):
    items = [item.replace("Fuel", "Energy") for item in ITEMS]
    grouping = assign_columns(create_columns(QUESTION), create_columns(QUESTION, items=items))
    assert str(grouping.diagnostics[0]).startswith("“Energy” is taken to be “Fuel”")


def test_bare_codes_match_labeled_columns_both_ways(assign_columns):
    bare_columns = [("", code, cells) for code, _header, cells in create_columns(QUESTION)]
    assert assign_columns(create_columns(QUESTION), bare_columns[::-1]).diagnostics == ()
    assert assign_columns(bare_columns, create_columns(QUESTION)[::-1]).diagnostics == ()


@pytest.mark.parametrize(
    "columns",
    [
        create_columns(REWORDED, items=["Food", "Food away from home", "Pets", "Other", "Travel"]),
        create_columns(
            "{}", items=["Repas", "Sorties", "Gaz", "Bus", "Autre"], values=IDEAL_VALUES
        ),
    ],
)
def test_code_is_not_trusted_after_renumbering_or_against_the_values(assign_columns, columns):
    with pytest.raises(UnmatchedPartsError) as error_info:
        assign_columns(create_columns(QUESTION), columns)
    assert QUESTION.format("Fuel") in error_info.value.parts


def test_columns_in_another_unit_are_not_matched(assign_columns):
    with pytest.raises(UnmatchedPartsError):
        assign_columns(create_columns("Mass of {} (g)", ""), create_columns("Mass of {} (kg)", ""))


def test_saved_steps_follow_the_reworded_columns(assign_columns):
    ages, weights = RNG.integers(18, 80, 60), RNG.uniform(0.5, 2, 60)
    fitted_columns = [*create_columns(QUESTION), ("Q1", "Age?", ages), ("W1", "Weight", weights)]
    merge = Merge("Meals", tuple(map(QUESTION.format, ITEMS[:2])))
    steps = merge, Filter("Age?", ">", "30"), Weight("Weight")
    new_columns = [("Q1", "Your years", ages), ("W1", "Final weight", weights)]
    grouping = assign_columns(fitted_columns, create_columns(REWORDED) + new_columns, *steps)
    assert grouping.table.weight_column == "Final weight"
    assert grouping.sample_weights == pytest.approx(weights[ages > 30] / weights[ages > 30].mean())
    new_columns[0] = "Q1", "How many cars?", ages % 3
    with pytest.raises(MismatchError, match="filtered by “Age"):
        assign_columns(fitted_columns, create_columns(REWORDED) + new_columns, *steps)


def test_users_match_is_combined_with_the_automatic_ones(assign_columns):
    columns = create_columns(REWORDED, "", [item.replace("Fuel", "Energy") for item in ITEMS])
    overrides = {QUESTION.format("Fuel"): REWORDED.format("Energy")}
    assign_columns(create_columns(QUESTION), columns, overrides=overrides)


@pytest.mark.parametrize(
    "template",
    [QUESTION, "How was your spending divided? [{}]", "Q4r1: {} - How was your spending divided?"],
)
def test_distinctive_text_is_shown_beside_other_columns(template):
    others = "Chores", "Globigerinoides ruber", "Globigerinoides sacculifer", "Q1", "Q2. Age", "CO2"
    names = (*map(template.format, ITEMS), *others)
    assert tuple(strip_common_prefix(names).values()) == (*ITEMS, *others)


def test_items_of_two_questions_stay_distinct():
    templates = [
        f"How was your spending divided {when}? - {{}}" for when in ("in May", "last year")
    ]
    names = tuple(template.format(item) for template in templates for item in ITEMS[2:4])
    assert list(strip_common_prefix(names).values())[::2] == ["Fuel · in May?", "Fuel · last year?"]
