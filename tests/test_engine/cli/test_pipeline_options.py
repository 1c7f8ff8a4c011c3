"""The options that prepare a table, in `fit` and then in `assign`."""

import numpy as np
import pandas as pd
import pytest

from tests.test_engine.preprocessing.inference.test_long_form import generate_purchases
from tests.test_engine.preprocessing.inference.test_parts import FOODS, generate_values
from tests.test_engine.serialization.samples import CURRENT_VERSION_DIRECTORY, SHOPS

FAST_OPTIONS = ("--method=dirichlet", "--groups=2", "--starts=1")


def generate_survey(seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": 500 + np.arange(80),
            "sex": rng.choice(["female", "male"], 80),
            "age": rng.integers(18, 80, 80),
            **generate_values(seed, total=100, row_count=80),
            "wt": rng.uniform(0.3, 3, 80).round(3),
        }
    )


@pytest.fixture
def write_frame(tmp_path):
    def write_frame(frame, name="table.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write_frame


@pytest.fixture
def run_fit(run_cli, write_frame, tmp_path):
    def run_fit(frame, *options):
        summary = run_cli(
            "fit", write_frame(frame), *FAST_OPTIONS, *options, "--out", tmp_path / "fit"
        )
        return summary, pd.read_csv(tmp_path / "fit" / "rows.csv")

    return run_fit


@pytest.fixture
def run_assign(run_cli, write_frame, tmp_path):
    def run_assign(frame, *options):
        arguments = tmp_path / "fit" / "analysis.partwise", write_frame(frame, "next.csv")
        summary = run_cli("assign", *arguments, *options, "--out", tmp_path / "next")
        return summary, pd.read_csv(tmp_path / "next" / "rows.csv")

    return run_assign


@pytest.mark.parametrize(
    ("conditions", "query"),
    [
        (["sex=female"], "sex == 'female'"),
        (["sex != Male", "age>=30"], "sex != 'male' and age >= 30"),
        (["age<50", "age>20"], "20 < age < 50"),
        (["age<=60", "sex==male|female"], "age <= 60"),
    ],
)
def test_filtered_rows_stay_in_the_output_with_their_reason(run_fit, run_assign, conditions, query):
    survey, next_survey = generate_survey(), generate_survey(1)
    _summary, rows = run_fit(survey, *(f"--where={condition}" for condition in conditions))
    assert rows.group.notna().tolist() == survey.eval(query).tolist()
    assert rows.note[rows.group.isna()].str.contains("does not meet").all()
    assert run_assign(next_survey)[1].group.notna().tolist() == next_survey.eval(query).tolist()


def test_a_filtered_fit_equals_the_fit_of_a_filtered_file(run_fit):
    survey = generate_survey()
    summary, _rows = run_fit(survey, "--where=sex=female")
    assert summary["components"] == run_fit(survey.query("sex == 'female'"))[0]["components"]


def test_merged_parts_are_summed_in_fit_and_in_assign(run_fit, run_assign):
    survey = generate_survey().rename(columns={"Fish": "Fish+"})
    summary, rows = run_fit(survey, "--merge=Meat=Meat+Fish+", "--merge=Loaves=Bread")
    assert summary["parts"] == ["Loaves", "Dairy", "Fruit", "Meat"]
    assert rows.Meat.tolist() == (survey.Meat + survey["Fish+"]).tolist()
    renamed_survey = survey.rename(columns={"Fish+": "Seafood", "Bread": "BREAD"})
    assert run_assign(renamed_survey, "--match=Fish+=Seafood")[1].group.equals(rows.group)
    assert run_assign(rows[summary["parts"]])[1].group.equals(rows.group)


def test_a_missing_code_is_applied_to_the_next_file(run_fit, run_assign):
    survey = generate_survey()
    survey.loc[:4, list(FOODS)] = 555
    summary, rows = run_fit(survey, "--missing=555")
    assert (summary["left_out"], summary["parts"]) == (5, list(FOODS))
    assert run_assign(survey)[1].group.equals(rows.group)


def test_declared_units_are_converted(run_fit, run_assign):
    frame = pd.DataFrame(generate_values(0, "abc", decimals=3))
    expected_summary, expected_rows = run_fit(frame)
    frame["c"] *= 1000
    summary, rows = run_fit(frame, "--unit=a+b=kg", "--unit=c=g", "--choice=2")
    assert summary["log_likelihood"] == pytest.approx(expected_summary["log_likelihood"], 1e-4)
    assert rows.c.tolist() == pytest.approx(frame.c.tolist())
    assert run_assign(frame)[1].group.equals(expected_rows.group)


def test_a_join_reports_unmatched_and_duplicate_keys(run_fit, write_frame):
    survey = generate_survey()
    details = pd.DataFrame({"person": survey.id, "town": np.tile(["Ely", "Rye"], 40)})[3:]
    details = pd.concat([details, details[:2].assign(town="Hay"), details[5:6]])[::-1]
    summary, rows = run_fit(survey, "--join", write_frame(details, "details.csv"))
    assert rows.town.fillna("").tolist() == [""] * 5 + ["Rye", "Ely"] * 37 + ["Rye"]
    assert summary["parts"] == list(FOODS)
    notes = " ".join(summary["notes"])
    assert "3 rows have no match" in notes and "2 rows are duplicated" in notes


def test_the_next_file_may_have_its_own_joined_file(run_fit, run_assign, write_frame):
    survey = generate_survey()
    details_path = write_frame(survey[["id", "sex"]], "details.csv")
    _summary, rows = run_fit(survey.drop(columns="sex"), "--join", details_path, "--where=sex=male")
    assert run_assign(survey.drop(columns="sex"))[1].group.equals(rows.group)
    survey.id += 1000
    details_path = write_frame(survey[["id", "sex"]], "next_details.csv")
    assert run_assign(survey.drop(columns="sex"), "--join", details_path)[1].group.equals(
        rows.group
    )


def test_a_pivot_is_applied_to_the_next_log(run_fit, run_assign):
    lines = generate_purchases()
    summary, rows = run_fit(lines, "--where=store_id!=3", "--where=department!=Fish")
    expected = (
        lines.query("store_id != 3 and department != 'Fish'").groupby("household_id").sales.sum()
    )
    assert (summary["rows"], len(summary["parts"])) == (len(expected), 4)
    assert rows[summary["parts"]].sum(axis=1).tolist() == pytest.approx(
        expected[rows.household_id].tolist()
    )
    assert run_assign(lines)[1].group.equals(rows.group)
    next_rows = run_assign(lines.query("department != 'Meat'"), "--ignore-mismatch")[1]
    assert (next_rows.Meat == 0).all()


def test_a_pivot_may_be_given_in_full_or_in_part(run_fit):
    lines = generate_purchases()
    assert run_fit(lines, "--pivot=department", "--values=sales", "--by=date")[0]["rows"] == 200
    assert len(run_fit(lines, "--pivot=store_id")[0]["parts"]) == 8


def test_a_question_stops_the_fit_until_it_is_answered(
    run_cli, run_fit, get_cli_error, write_frame
):
    lines = generate_purchases().assign(quantity=np.random.default_rng(1).integers(1, 5, 3000))
    assert "--choice" in get_cli_error("fit", write_frame(lines))
    assert len(run_cli("inspect", write_frame(lines))["choices"]) == 2
    summary, rows = run_fit(lines, "--choice=2")
    assert rows[summary["parts"]].sum().sum() == lines.quantity.sum()


def test_junk_interviews_are_reported_and_can_be_dropped(run_fit):
    survey = generate_survey().assign(Status="IP Address", **{"Duration (in seconds)": 400})
    survey.loc[:1, "Status"] = "Survey Preview"
    survey.loc[2:4, "Duration (in seconds)"] = 100
    survey.loc[4:7, list(FOODS)] = 20
    summary, _rows = run_fit(survey)
    assert summary["notes"][0].startswith("8 interviews")
    rows = run_fit(survey, *summary["suggestions"][0]["options"])[1]
    assert np.flatnonzero(rows.group.isna()).tolist() == list(range(8))


def test_a_likely_weight_and_a_mostly_undetected_part_are_named(run_cli, write_frame):
    frame = generate_survey().astype({"Fish": object})
    frame.loc[10:, "Fish"] = "<2"
    suggestions = run_cli("inspect", write_frame(frame))["suggestions"]
    assert suggestions[0]["options"] == ["--weight=wt"]
    assert "Fish in 70 of 80 rows" in suggestions[1]["note"]


@pytest.mark.parametrize(
    ("option", "expected_text"),
    [
        ("--where=sex=other", "sex = other"),
        ("--where=gender=male", "gender"),
        ("--where=sex>male", "sex > male"),
        ("--where=sex", "NAME=VALUE"),
        ("--weight=sex", "sex"),
        ("--weight=balance", "“-1” in row 9"),
        ("--merge=X=Bread+Cake", "Cake"),
        ("--merge=X=Bread+Bread", "Bread"),
        ("--merge=age=Bread+Dairy", "age"),
        ("--unit=Bread=furlong", "furlong"),
        ("--pivot=colour", "colour"),
        ("--key=id", "--join"),
        ("--choice=1", "choice 1"),
        ("--cumulative", "cumulative"),
    ],
)
def test_bad_input_gets_an_error_that_names_it(get_cli_error, write_frame, option, expected_text):
    survey = generate_survey().assign(balance=np.where(np.arange(80) == 7, -1, 1000))
    assert expected_text in get_cli_error("fit", write_frame(survey), option)


def test_assign_stops_if_the_filter_cannot_be_applied(
    run_fit, get_cli_error, write_frame, tmp_path
):
    run_fit(generate_survey(), "--where=sex=male")
    path = write_frame(generate_survey().drop(columns="sex"), "next.csv")
    arguments = tmp_path / "fit" / "analysis.partwise", path, "--out", tmp_path / "next"
    assert "“sex”" in get_cli_error("assign", *arguments)


def test_straight_liners_are_found_in_the_selected_parts_before_their_merge(run_fit, run_assign):
    frame, parts = generate_survey(), ["a", "b", "c", "d"]
    frame[parts] = np.array(list(generate_values(1, parts, 100, row_count=80).values())).T
    frame.loc[:2, parts], frame.loc[10:15, list(FOODS)] = 25, 20
    options = [*(f"--part={part}" for part in parts), "--merge=ab=a+b", "--drop=straight-liners"]
    next_frame = frame.rename(columns={"c": "C"})
    for _summary, rows in (run_fit(frame, *options), run_assign(next_frame)):
        assert rows.index[rows.group.isna()].tolist() == [0, 1, 2]


def test_the_lines_of_a_log_can_be_counted_in_place_of_its_amounts(run_fit, run_assign):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"customer": rng.integers(100, 130, 900), "food": rng.choice(FOODS, 900)})
    frame["amount"] = rng.uniform(1, 9, 900).round(2)
    expected = pd.crosstab(frame.customer, frame.food)
    for _summary, rows in (run_fit(frame, "--pivot=food", "--count"), run_assign(frame)):
        actual = rows.set_index("customer").loc[expected.index, expected.columns]
        assert actual.to_numpy().tolist() == expected.to_numpy().tolist()


def test_assign_compares_a_new_file_after_the_kept_waves(run_cli, write_frame, tmp_path):
    frame = pd.DataFrame({"customer": np.arange(300) % 30, "shop": np.repeat(SHOPS[:2], 150)})
    analysis_path = CURRENT_VERSION_DIRECTORY / "waves.partwise"
    arguments = analysis_path, write_frame(frame, "2026.csv"), "--ignore-mismatch"
    summary = run_cli("assign", *arguments, "--out", tmp_path / "next")
    sizes = [(wave["file"], wave["rows"]) for wave in summary["waves"]]
    assert sizes == [("2024.csv", 40), ("2025.csv", 25), ("2026.csv", 30)]
