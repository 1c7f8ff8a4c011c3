"""Agglomerative clustering of weighted points, in steps.

SciPy's `linkage` is faster, but takes no weights and holds the GIL until it has finished.
"""

from collections.abc import Iterator

import numpy as np

from engine.core.arrays import FloatArray, IntArray

# These linkages depend on the clusters' sizes. Single and complete linkage ignore weights.
SIZE_DEPENDENT_LINKAGES = ("ward", "average", "centroid")
# These linkages are updated on squared distances, and need the Euclidean distance.
MEAN_BASED_LINKAGES = ("ward", "centroid")


def iterate_weighted_merges(
    condensed_distances: FloatArray, weights: FloatArray, linkage: str
) -> Iterator[tuple[float, ...]]:
    """Yield the rows of SciPy's linkage matrix, as if each point were repeated `weights` times.

    This is the generic algorithm of Müllner (2011). It overwrites `condensed_distances`.
    """
    n_leaves, sizes, costs = len(weights), weights.copy(), condensed_distances
    indices = np.arange(n_leaves)
    # The cost of the pair i < j is at `offsets[i] + j`.
    offsets = indices * (2 * n_leaves - indices - 3) // 2 - 1
    later_costs = [costs[offsets[i] + i + 1 : offsets[i] + n_leaves] for i in range(n_leaves - 1)]
    if is_squared := linkage in MEAN_BASED_LINKAGES:
        np.square(costs, out=costs)
    if linkage == "ward":
        for i, row_costs in enumerate(later_costs):
            row_costs *= 2 * sizes[i] * sizes[i + 1 :] / (sizes[i] + sizes[i + 1 :])
    lower_bounds = np.array([row_costs.min() for row_costs in later_costs] + [np.inf])
    nodes, leaf_counts, active = indices.copy(), np.ones(n_leaves), indices

    def get_pair_indices(index: int, others: IntArray) -> IntArray:
        return offsets[np.minimum(others, index)] + np.maximum(others, index)

    for merge_index in range(n_leaves - 1):
        while True:
            i = int(lower_bounds.argmin())
            j = i + 1 + int(later_costs[i].argmin())
            if (cost := costs[offsets[i] + j]) <= lower_bounds[i]:
                break
            lower_bounds[i] = cost
        active = active[active != i]
        others = active[active != j]
        first_pairs, second_pairs = get_pair_indices(i, others), get_pair_indices(j, others)
        costs[second_pairs] = new_costs = _update_costs(
            linkage, costs[first_pairs], costs[second_pairs], cost, sizes[[i, j]], sizes[others]
        )
        costs[first_pairs] = lower_bounds[i] = np.inf
        np.minimum.at(lower_bounds, np.minimum(others, j), new_costs)
        sizes[j] += sizes[i]
        leaf_counts[j] += leaf_counts[i]
        height = np.sqrt(max(cost, 0)) if is_squared else cost
        yield *sorted(nodes[[i, j]]), height, leaf_counts[j]
        nodes[j] = n_leaves + merge_index


def _update_costs(
    linkage: str,
    first_costs: FloatArray,
    second_costs: FloatArray,
    pair_cost: float,
    pair_sizes: FloatArray,
    other_sizes: FloatArray,
) -> FloatArray:
    """Return the costs from a merged pair to the other clusters (Lance and Williams 1967)."""
    if linkage not in SIZE_DEPENDENT_LINKAGES:
        return (np.minimum if linkage == "single" else np.maximum)(first_costs, second_costs)
    (first_size, second_size), size = pair_sizes, pair_sizes.sum()
    cost_sums = first_size * first_costs + second_size * second_costs
    if linkage == "ward":
        cost_sums += other_sizes * (first_costs + second_costs - pair_cost)
        return cost_sums / (size + other_sizes)
    if linkage == "centroid":
        cost_sums -= first_size * second_size / size * pair_cost
    return cost_sums / size
