"""The starts and the variants that a mixture's sweep does not fit."""

import numpy as np

from engine.clustering.mixture_fitter import MixtureFitter
from engine.clustering.seeding import remove_repeated_partitions
from engine.core.settings import Settings
from engine.selection.analysis import run_analysis
from tests.tables import create_table


def test_only_renumbered_partitions_are_removed():
    labelings = np.array([[0, 0, 1, 1], [0, 1, 1, 0], [1, 1, 0, 0], [0, 1, 0, 1], [0, 1, 1, 0]])
    responsibilities = (labelings[:, None] == np.arange(2)[:, None]) * 1.0
    distinct = remove_repeated_partitions(responsibilities)
    np.testing.assert_array_equal(distinct, responsibilities[[0, 1, 3]])


def test_stalled_variant_leaves_the_sweep_and_the_best_one_stays(monkeypatch):
    fitted_types, fit_variant = {}, MixtureFitter._fit_variant

    def record_variant(fitter, variant, n_components, smaller_fit):
        covariance_type = fitter.setup.templates[variant].covariance_type
        fitted_types.setdefault(n_components, []).append(covariance_type)
        return fit_variant(fitter, variant, n_components, smaller_fit)

    monkeypatch.setattr(MixtureFitter, "_fit_variant", record_variant)
    values = np.random.default_rng(0).normal(size=(200, 4))
    values[:100, 0] += 10
    settings = Settings(data_kind="measurements", method="gaussian")
    assert run_analysis(create_table(values), settings).model.group_count == 2
    assert [len(types) for types in fitted_types.values()] == [4, 4, 4, 2, 1]
