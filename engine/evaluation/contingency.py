"""Contingency tables of two groupings, and the similarity indices computed from them."""

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.models.grouping import Grouping
from engine.models.model import Assignment


def compute_contingency_table(
    first_labels: IntArray, second_labels: IntArray, shape: tuple[int, ...]
) -> IntArray:
    """Return the row count of each pair of group numbers in two label arrays (N)."""
    cell_indices = first_labels * shape[1] + second_labels
    return np.bincount(cell_indices, minlength=shape[0] * shape[1]).reshape(shape)


def compute_jaccard_indices(contingency: IntArray) -> FloatArray:
    """Return the Jaccard index (intersection over union) of each cell of a contingency table."""
    union_sizes = contingency.sum(axis=1, keepdims=True) + contingency.sum(axis=0) - contingency
    return contingency / np.maximum(union_sizes, 1)


def compute_expected_contingency(
    assignment: Assignment, grouping: Grouping, rows: IntArray
) -> FloatArray:
    """Return the contingency table of group probabilities, without NO_GROUP.

    `assignment` covers only `rows`, which index `grouping.assignment`.
    """
    return assignment.probabilities.T @ grouping.assignment.probabilities[rows]


def compute_adjusted_rand_index(first_labels: IntArray, second_labels: IntArray) -> float:
    """Return the adjusted Rand index (Hubert and Arabie 1985) of two label arrays (N).

    It is 1 for the same partition under any numbering, and about 0 for independent labels.
    """
    first_labels = first_labels - first_labels.min()
    second_labels = second_labels - second_labels.min()

    def count_pairs(labels: IntArray) -> int:
        sizes = np.bincount(labels)
        return int((sizes * (sizes - 1)).sum()) // 2

    joint_pair_count = count_pairs(first_labels * (second_labels.max() + 1) + second_labels)
    first_pair_count = count_pairs(first_labels)
    second_pair_count = count_pairs(second_labels)
    total_pair_count = len(first_labels) * (len(first_labels) - 1) // 2
    count_product = first_pair_count * second_pair_count
    numerator = 2 * (total_pair_count * joint_pair_count - count_product)
    denominator = total_pair_count * (first_pair_count + second_pair_count) - 2 * count_product
    return numerator / denominator if denominator else 1.0
