"""A new family needs one module and one registry entry."""

import ast

import pytest

from engine import RESOURCES
from engine.clustering.registry import METHODS
from engine.core.option_names import SETTING_ATTRIBUTES
from engine.export.methods_paragraph import format_methods_paragraph
from engine.serialization.analysis_file import load_analysis
from tests import toy_family
from tests.tables import planted, read_csv, write_csv


def test_registered_family_supports_fit_save_and_assign(partwise, refusal, tmp_path, monkeypatch):
    values, expected_groups = planted(precision=100)
    path = write_csv(tmp_path / "rows.csv", values)
    assert "invalid choice" in refusal("fit", path, "--method", "laplace")

    monkeypatch.setitem(METHODS, toy_family.SPEC.name, toy_family.SPEC)
    summary = partwise("fit", path, "--method", "laplace", "--out", tmp_path / "fitted")
    assert (summary["method"], summary["sizes"]) == ("laplace", [150, 100, 70])

    analysis_path = next((tmp_path / "fitted").glob("*.partwise"))
    result = load_analysis(analysis_path).result
    saved_locations = sorted(result.model.components.locations.tolist())
    assert saved_locations == sorted(component["location"] for component in summary["components"])
    assert "A Laplace mixture was fitted." in format_methods_paragraph(result)

    partwise("assign", analysis_path, path, "--out", tmp_path / "assigned")
    groups = [int(row["group"]) for row in read_csv(tmp_path / "assigned" / "rows.csv")]
    assert groups == expected_groups.tolist()


@pytest.mark.parametrize("spec", METHODS.values(), ids=METHODS)
def test_a_method_lists_only_existing_options(spec):
    assert set(spec.options) <= SETTING_ATTRIBUTES.keys()


def test_no_code_compares_a_method_name():
    def is_method_reference(node):
        return getattr(node, "attr", getattr(node, "id", None)) == "method"

    def is_method_name_literal(node):
        return isinstance(node, ast.Constant) and node.value in METHODS

    paths = [
        path
        for package_name in ("engine", "gui")
        for path in (RESOURCES.parent / package_name).rglob("*.py")
    ]
    assert paths
    comparisons = [
        f"{path.name}:{node.lineno}"
        for path in paths
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Compare) and is_method_reference(node.left)
        if any(map(is_method_name_literal, ast.walk(node)))
    ]
    assert comparisons == []
