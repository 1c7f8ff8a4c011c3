"""A model's parameters as a table, with a row per parameter and a column per component."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.translation import _
from engine.models.coordinates import MeasurementCoordinates
from engine.models.model import Model

# With more axes than this, the off-diagonal covariances would dominate the table and are omitted.
MAX_COVARIANCE_AXES = 20


def tabulate_parameters(model: Model) -> list[tuple[str, FloatArray]]:
    """Return each table row's name and its K values. The noise component is excluded."""
    component_parameters = model.components.describe_components()
    values = {
        key: np.array([component[key] for component in component_parameters], float)
        for key in component_parameters[0]
    }
    rows = [(_("Weight"), values["weight"])] if "weight" in values else []
    if "alpha" in values:
        rows.append((_("Sum of α"), values["alpha"].sum(axis=1)))
        rows += _tabulate_by_part(_("α of {part}"), model.parts, values["alpha"])
    else:  # `component_parameters` has means in the feature space, which users cannot interpret
        centers = model.compute_centers()[: len(component_parameters)]
        rows += _tabulate_by_part(_("Centre in {part}"), model.parts, centers)
    if "covariance" in values:
        rows += _iter_covariance_rows(model, values["covariance"])
    return rows


def _tabulate_by_part(
    template: str, parts: Sequence[str], values: FloatArray
) -> list[tuple[str, FloatArray]]:
    return [(template.format(part=part), row) for part, row in zip(parts, values.T, strict=True)]


def _iter_covariance_rows(model: Model, matrices: FloatArray) -> Iterator[tuple[str, FloatArray]]:
    axis_count = matrices.shape[1]
    axis_names: Sequence[str] = [
        _("axis {number}").format(number=index + 1) for index in range(axis_count)
    ]
    if isinstance(model.space, MeasurementCoordinates):
        # Its axes are the columns, possibly rescaled.
        axis_names, scales = model.parts, model.space.axes.diagonal()
        matrices = matrices / np.outer(scales, scales)
    variances = matrices.diagonal(axis1=1, axis2=2)
    yield from _tabulate_by_part(_("Variance of {part}"), axis_names, variances)
    if axis_count > MAX_COVARIANCE_AXES:
        return
    for i, j in combinations(range(axis_count), 2):
        template = _("Covariance of {first} and {second}")
        yield template.format(first=axis_names[i], second=axis_names[j]), matrices[:, i, j]
