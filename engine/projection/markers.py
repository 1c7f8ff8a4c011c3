"""The positions of the groups' markers: the projections of their arithmetic means."""

import numpy as np

from engine.core.arrays import FloatArray
from engine.models.grouping import Grouping
from engine.preprocessing.dataset import Dataset
from engine.projection.projections import Projection, Simplex


def can_project_means(projection: Projection, dataset: Dataset) -> bool:
    """Return False for a biplot of rows with zeros, whose markers are the means of its points.

    A mean has few of its rows' zeros, so its log-ratios can lie far outside those of every row.
    """
    return isinstance(projection, Simplex) or dataset.is_measurements or bool(dataset.values.all())


def project_group_means(projection: Projection, dataset: Dataset, grouping: Grouping) -> FloatArray:
    """Return the G × 2 positions of `grouping.means`, which the group cards show."""
    # `grouping` also has the constant parts, which `dataset` excludes.
    part_indices = {part: index for index, part in enumerate(grouping.parts)}
    means = grouping.means[1:, [part_indices[part] for part in dataset.parts]]
    return project_means(projection, means)


def project_means(projection: Projection, means: FloatArray) -> FloatArray:
    """Return the G × 2 points of G × D `means`; NaN for a row that is entirely NaN."""
    points = np.full((len(means), 2), np.nan)
    if (has_rows := ~np.isnan(means).all(axis=1)).any():
        points[has_rows] = projection.project_rows(means[has_rows] * projection.total)
    return points
