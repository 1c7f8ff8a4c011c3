"""Tests of the `alternatives` in the summary of `fit`, and of `--alternative`."""

import json
from collections import Counter

import pytest

from engine.cli.commands import run_command
from engine.serialization.analysis_file import load_analysis
from tests.tables import generate_dirichlet_groups, read_csv, write_csv


@pytest.fixture
def table_path(tmp_path):
    return write_csv(tmp_path / "shares.csv", generate_dirichlet_groups((90, 70, 60, 50))[0])


def run_fit(capsys, *arguments):
    assert run_command(["fit", *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)


def test_an_alternative_is_used_for_the_summary_and_every_output(table_path, tmp_path, capsys):
    default_summary = run_fit(capsys, table_path)
    assert default_summary["alternative"] is None and default_summary["alternatives"]
    for number, entry in enumerate(default_summary["alternatives"], 1):
        directory = tmp_path / str(number)
        summary = run_fit(capsys, table_path, "--alternative", number, "--out", directory)
        assert (summary["method"], summary["groups"]) == (entry["method"], entry["groups"])
        assert summary["alternative"] == number and summary["sizes"] != default_summary["sizes"]
        assert summary["alternatives"] == default_summary["alternatives"]
        assert summary["criterion"] == "modularity" and summary["close_calls"] == []
        assert [score["groups"] for score in summary["scores"]] == [entry["groups"]]
        sizes = Counter(row["group"] for row in read_csv(directory / "rows.csv"))
        assert [sizes[str(i + 1)] for i in range(entry["groups"])] == summary["sizes"]
        assert load_analysis(directory / "analysis.partwise").result.alternative_number == number


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--alternative=3"], "There is no alternative 3"),
        (["--alternative=1", "--method=kmeans"], "This analysis has no alternatives"),
    ],
)
def test_an_unknown_alternative_is_an_input_error(table_path, tmp_path, capsys, options, expected):
    assert run_command(["fit", str(table_path), *options, f"--out={tmp_path / 'output'}"]) == 2
    output = capsys.readouterr()
    assert output.err.startswith(expected) and not output.out
    assert not (tmp_path / "output").exists()
