"""Cluster centers that disclose no row, from which an exportable outlier score is measured."""

import numpy as np

from engine.clustering.distance_data import count_distinct_points
from engine.core.arrays import FloatArray, IntArray

# The parameters of a component with fewer distinct rows would disclose them.
MIN_COMPONENT_ROWS = 3
# Centers are rounded to this fraction of the RMS coordinate deviation. Otherwise the overall mean
# and the other clusters' means would determine a cluster of one row.
ROUNDING_FRACTION = 1 / 16


def compute_anonymous_centers(points: FloatArray, labels: IntArray) -> FloatArray:
    """Return the rounded mean of each cluster with MIN_COMPONENT_ROWS, or else of all `points`."""
    clusters = [points[labels == label] for label in np.unique(labels)]
    clusters = [each for each in clusters if count_distinct_points(each) >= MIN_COMPONENT_ROWS]
    clusters = clusters or [points]
    variance = np.average([each.var(axis=0).mean() for each in clusters], 0, [*map(len, clusters)])
    step = ROUNDING_FRACTION * np.sqrt(variance) or 1.0
    return np.round(np.array([each.mean(axis=0) for each in clusters]) / step) * step
