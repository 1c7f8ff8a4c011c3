"""A new file whose columns hold each other's values is refused, unlike a subset or a change."""

import numpy as np
import pytest

from engine.core.settings import Settings
from engine.prediction.assignment import MismatchError, assign_rows
from engine.selection.analysis import run_analysis
from tests.tables import create_table, generate_dirichlet_groups, get_diagnostic_codes


def generate_elements(seed, part_count):
    """Return 200 rows of concentrations, in two groups. Each part is about twice the last."""
    noise = np.random.default_rng(seed).normal(0, 0.25, (200, part_count))
    contrasts = np.resize([0.3, -0.3, 0], part_count) * np.repeat([1, -1], 100)[:, None]
    return np.exp(0.7 * np.arange(part_count) + contrasts + noise)


@pytest.mark.parametrize("data_kind", ["auto", "measurements"])
@pytest.mark.parametrize("part_count", [5, 30])
@pytest.mark.parametrize("order", [(2, 1, 0), (1, 2, 0), (3, 2, 1, 0), (4, 1, 2, 3, 0)])
def test_exchanged_columns_are_named(data_kind, part_count, order):
    settings = Settings(method="kmeans", group_count=2, data_kind=data_kind)
    result = run_analysis(create_table(generate_elements(0, part_count)), settings)
    values = generate_elements(1, part_count)
    assign_rows(result, create_table(values))

    values[:, : len(order)] = values[:, order]
    with pytest.raises(MismatchError) as error:
        assign_rows(result, create_table(values))
    names = [f"“part{index + 1}”" for index, source in enumerate(order) if source != index]
    assert error.value.diagnostic.facts == {"names": ", ".join(names)}
    grouping = assign_rows(result, create_table(values), ignore_mismatch=True)
    assert "mismatch-ignored" in get_diagnostic_codes(grouping.diagnostics)


@pytest.mark.parametrize("seed", range(10))
def test_rows_of_one_group_are_not_an_exchange_of_the_dominant_parts(seed):
    values, groups = generate_dirichlet_groups((400, 100, 70), seed=seed)
    result = run_analysis(create_table(values[::2]), Settings(method="dirichlet", group_count=3))
    grouping = assign_rows(result, create_table(values[1::2][groups[1::2] == 2]))
    assert grouping.group_sizes.max() > 0.95 * grouping.group_sizes.sum()
