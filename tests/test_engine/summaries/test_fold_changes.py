"""Fold changes, and concentrations that are described in the file's units."""

import numpy as np
import pytest

from engine.core.table import Column, Composition, Table
from engine.summaries.amounts import convert_concentrations
from engine.summaries.fold_changes import FoldChange, rank_fold_changes
from engine.summaries.part_ranking import select_distinctive_parts
from engine.summaries.profiles import compute_profiles
from tests.test_engine.groupings import create_grouping

ELEMENTS = ("Fe", "Al", "Ca", "Mg", "K", "Na", "Ti", "P", "Mn", "Zn", "Cu", "Bi")
GROUPS = np.where(np.arange(200) < 40, 1, 2)


def create_soil_grouping(names=ELEMENTS, seed=0):
    """Return ppm in which group 1 has 11 times the last part, and differs in the first six."""
    noise = np.random.default_rng(seed).normal(0, 0.1, (200, 12))
    values = 20_000 * 0.35 ** np.arange(12) * np.exp(noise)
    values[GROUPS == 1] *= [1.3, 0.7, 1.3, 0.7, 1.3, 0.7, 1, 1, 1, 1, 1, 11]
    columns = tuple(map(Column, names, values.T, strict=True))
    return create_grouping(Table("soil", columns, np.arange(200), (Composition(names),)), GROUPS)


def test_enriched_trace_element_comes_first_in_the_files_units():
    grouping = create_soil_grouping()
    first, *_others, last = rank_fold_changes(convert_concentrations(grouping))[0]
    bismuth = grouping.values[:, -1]
    assert first.part_index == 11 and first.format_fold() == "×11"
    assert (first.mean, first.other_mean) == pytest.approx(
        (bismuth[:40].mean(), bismuth[40:].mean())
    )
    assert last.format_fold() == "÷1.4"
    assert 11 in select_distinctive_parts(grouping, compute_profiles(grouping)[:1], 3)


def test_one_extreme_row_makes_no_change():
    grouping = create_soil_grouping()
    grouping.values[0, 9] *= 1000
    changes = rank_fold_changes(convert_concentrations(grouping))[0]
    assert 9 not in [change.part_index for change in changes if change.fold > 2]


def test_absence_is_named():
    assert [FoldChange(0, *means).format_fold() for means in ((1, 0), (0, 1))] == [
        "only here",
        "absent",
    ]


def test_only_concentrations_are_described_in_the_files_units():
    grouping = create_soil_grouping()
    description = compute_profiles(grouping)[0].description
    assert f"Bi ({grouping.values[:40, -1].mean():.3g} against" in description
    assert "%" not in description
    spending = create_soil_grouping(tuple(f"shop {index}" for index in range(12)))
    assert convert_concentrations(spending) is spending
    assert "%" in compute_profiles(spending)[0].description


def test_stated_unit_follows_each_mean():
    grouping = create_soil_grouping(tuple(f"{name} (ppm)" for name in ELEMENTS))
    assert "Bi (ppm) (" not in compute_profiles(grouping)[0].description
    assert " ppm against " in compute_profiles(grouping)[0].description
