"""The agreement between two partitions of the same rows."""

import numpy as np

from engine.core.arrays import IntArray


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
