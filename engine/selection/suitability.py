"""Which methods suit a dataset, and the diagnostics of the one that was used."""

from dataclasses import replace

import numpy as np

from engine.clustering.method_spec import MethodSpec
from engine.clustering.methods import (
    dirichlet,
    dirichlet_multinomial,
    discriminant,
    gaussian,
    kmeans,
)
from engine.clustering.registry import METHODS
from engine.core.diagnostics import (
    Diagnostic,
    InputError,
    create_count_diagnostic,
    create_diagnostic,
)
from engine.core.settings import Settings
from engine.models.model import Model
from engine.preprocessing.dataset import Dataset

COUNTS_SELECTED = create_diagnostic("counts-chosen").with_remedy(
    "treat-as-amounts", data_kind="amounts"
)


def resolve_class_settings(settings: Settings) -> Settings:
    """Return `settings` with a supervised method if and only if it is to learn a class column."""
    if settings.class_column is None:
        return settings
    method = discriminant.SPEC.name if settings.method == "auto" else settings.method
    if METHODS[method].is_supervised:
        return replace(settings, method=method, group_count=None)
    return replace(settings, class_column=None)


def get_default_method(dataset: Dataset) -> MethodSpec:
    if dataset.is_measurements:
        is_low_dimensional = len(dataset.parts) <= gaussian.MAX_GAUSSIAN_FEATURES
        return gaussian.SPEC if is_low_dimensional else kmeans.SPEC
    return dirichlet_multinomial.SPEC if dataset.data_kind == "counts" else dirichlet.SPEC


def list_suitable_methods(dataset: Dataset, settings: Settings) -> list[str]:
    """Return the unsupervised methods that accept `dataset` with the distance of `settings`."""

    def is_suitable(spec: MethodSpec) -> bool:
        try:
            spec.check_input(dataset, settings)
        except InputError:
            return False
        # Integer percentages would pass the check for counts.
        return not spec.uses_counts or dataset.data_kind == "counts"

    return [name for name, spec in METHODS.items() if not spec.is_supervised and is_suitable(spec)]


def get_method_diagnostics(model: Model, dataset: Dataset, settings: Settings) -> list[Diagnostic]:
    """Return the diagnostics about how the method of `model` interprets `dataset`."""
    spec, diagnostics = METHODS[model.method], []
    if settings.group_count is None and dataset.is_distinct.sum() < 2 * spec.min_rows_per_component:
        too_few_rows = create_diagnostic("too-few-rows", least=spec.min_rows_per_component)
        diagnostics.append(too_few_rows.with_remedy("use-kmeans", method="kmeans"))
    if spec.uses_counts and settings.method == "auto":
        diagnostics.append(COUNTS_SELECTED)
    code = spec.get_zeros_diagnostic(model, settings)
    if code and not dataset.is_measurements and not dataset.is_all_positive:
        zero_count = np.count_nonzero(dataset.values == 0)
        diagnostics += [create_count_diagnostic(code, int(zero_count))] if zero_count else []
    return diagnostics
