"""Agglomerative clustering of a toy dataset, by single merges."""

__lazy_modules__ = ["scipy.cluster"]

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.cluster import hierarchy

from engine.clustering.methods.hierarchical import LinkageTree
from engine.clustering.weighted_linkage import MEAN_BASED_LINKAGES
from engine.core.arrays import FloatArray, IntArray

# A chain of 8 rows and two compact clusters of 4, on which the linkages disagree. No linkage has
# tied or decreasing merge heights here, so the dendrogram draws each at its exact height.
CHAIN_POINTS = np.array([
    [0.1, 4.9], [1.0, 5.8], [2.4, 5.5], [3.5, 6.1], [5.1, 5.2], [5.9, 5.9], [7.3, 5.4], [7.8, 4.5],
    [2.2, 2.3], [2.7, 2.9], [2.9, 1.3], [3.3, 2.1],
    [5.5, 1.9], [6.0, 1.2], [5.2, 0.7], [6.7, 2.2],
])  # fmt: skip


def build_tree(points: FloatArray, linkage: str, merge_count: int) -> LinkageTree:
    """Return the tree of N × 2 `points`, cut after its first `merge_count` merges."""
    return LinkageTree(points, hierarchy.linkage(points, linkage), len(points) - merge_count)


def find_merged_rows(tree: LinkageTree) -> tuple[IntArray, IntArray]:
    """Return the row indices of the two clusters of the last applied merge, which must exist."""
    labels = replace(tree, n_clusters=tree.n_clusters + 1).labels
    is_smaller_child = labels == tree.n_clusters  # a split gives it the new, highest index
    is_larger_child = labels == tree.labels[is_smaller_child][0]
    return np.flatnonzero(is_larger_child), np.flatnonzero(is_smaller_child)


def compute_linkage_segments(tree: LinkageTree, linkage: str) -> FloatArray:
    """Return the S × 2 × 2 line segments that `linkage` measured for the last applied merge."""
    clusters = [tree.points[rows] for rows in find_merged_rows(tree)]
    if linkage in MEAN_BASED_LINKAGES:
        return np.array([[cluster.mean(axis=0) for cluster in clusters]])
    segments = np.array(list(product(*clusters)))
    if linkage == "average":
        return segments
    offsets: FloatArray = segments[:, 0] - segments[:, 1]
    lengths = np.linalg.norm(offsets, axis=1)
    return segments[[lengths.argmin() if linkage == "single" else lengths.argmax()]]
