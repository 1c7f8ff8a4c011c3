"""Agglomerative clustering: merges build a linkage tree, and a cut defines the clusters."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from engine.clustering.anonymous_centers import compute_anonymous_centers
from engine.clustering.distance_data import DistanceData, count_distinct_points
from engine.clustering.distance_fitter import DistanceFitter
from engine.clustering.distance_spec import (
    METRIC_FIELD,
    DistanceSpec,
    check_distance,
    describe_distance,
)
from engine.clustering.distances import OPERATIONS_PER_BATCH, compute_distances
from engine.clustering.events import Candidate, Step
from engine.clustering.leaf_space import LeafBlock, LeafSpace
from engine.clustering.network import Network, create_inputs, train_network
from engine.clustering.weighted_linkage import (
    MEAN_BASED_LINKAGES,
    SIZE_DEPENDENT_LINKAGES,
    iterate_weighted_merges,
)
from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import generate_slices
from engine.core.diagnostics import Diagnostic, InputError, create_diagnostic
from engine.core.progress import ProgressCallback
from engine.core.record_types import Field, RecordType, define_nested_field, expect_floats
from engine.core.row_operations import subsample_rows
from engine.core.sample_weights import apply_weights
from engine.core.settings import Settings
from engine.core.translation import N_, _, join_sentences
from engine.core.validators import expect_integer, expect_optional, expect_type, require_condition
from engine.models.censored_log_ratios import COORDINATE_TYPES
from engine.models.model import Model
from engine.preprocessing.dataset import Dataset

# Linkage is quadratic in time and memory: a second for MAX_LEAVES. A table with more rows uses a
# smaller sample, since the nearest leaf of each of its rows must be found as well.
MAX_LEAVES, LEAF_SAMPLE_SIZE = 5000, 3000
# SciPy holds the GIL for about 25 ms on this many leaves. A larger tree is merged in steps.
MAX_SCIPY_LEAVES, MERGES_PER_STEP = 1000, 200
# While the distances of a wide table are computed, a tree of this many rows is displayed.
PREVIEW_LEAF_COUNT = 100
# Distances are computed in batches of rows; small batches compute few pairs twice.
DISTANCE_BATCH_SIZE = 256
# The cluster counts that playback shows before the requested one.
PLAYBACK_CLUSTER_COUNTS = (60, 50, 45, *range(40, 0, -1))
# A row within this fraction of the leaves' extent from a leaf is that leaf, but for rounding error.
LEAF_TOLERANCE = 1e-7
# Rows per call of the classifier, so that its hidden layer stays in the CPU cache.
CLASSIFIER_BATCH_SIZE = 256

LINKAGE_NAMES = {
    "ward": N_("Ward"),
    "single": N_("single"),
    "complete": N_("complete"),
    "average": N_("average"),
    "centroid": N_("centroid"),
}


@dataclass(frozen=True, eq=False)
class LinkageTree:
    points: FloatArray  # L × d: the leaves
    merges: FloatArray  # SciPy's (L − 1) × 4 linkage matrix: two children, height and size
    n_clusters: int  # all but the last n_clusters − 1 merges are applied
    leaf_weights: FloatArray | None = None  # L
    # Assigns the rows that are not leaves. Playback steps, and files before version 4, have none.
    classifier: Network | None = None

    @property
    def height(self) -> float:
        """The height of the last applied merge."""
        if self.n_clusters >= len(self.points):
            return 0.0
        return float(self.merges[-self.n_clusters, 2])

    @cached_property
    def labels(self) -> IntArray:
        """Each leaf's cluster index. When a cluster is split, its larger child keeps the index."""
        n_leaves = len(self.points)
        n_merges, children = n_leaves - self.n_clusters, self.merges[:, :2].astype(np.intp)
        node_sizes = np.append(np.ones(n_leaves), self.merges[:, 3])
        node_labels = np.zeros(2 * n_leaves - 1, np.intp)
        for new_label, merge_index in enumerate(range(n_leaves - 2, n_merges - 1, -1), 1):
            child_nodes = children[merge_index]
            larger_child, smaller_child = sorted(child_nodes, key=lambda node: -node_sizes[node])
            node_labels[larger_child] = node_labels[n_leaves + merge_index]
            node_labels[smaller_child] = new_label
        ancestors = np.arange(2 * n_leaves - 1)
        ancestors[children[:n_merges]] = n_leaves + np.arange(n_merges)[:, None]
        for _iteration in range(n_leaves.bit_length()):  # pointer jumping
            ancestors = ancestors[ancestors]
        return node_labels[ancestors[:n_leaves]]

    @cached_property
    def _means(self) -> FloatArray:
        indicators = np.equal.outer(np.arange(self.n_clusters), self.labels)
        weights = apply_weights(indicators, self.leaf_weights)
        return weights @ self.points / weights.sum(axis=1, keepdims=True)

    @cached_property
    def _distances_to_means(self) -> FloatArray:
        return np.linalg.norm(self.points - self._means[self.labels], axis=1)

    @cached_property
    def anonymous_centers(self) -> FloatArray:
        return compute_anonymous_centers(self.points, self.labels)

    @cached_property
    def _max_leaf_distance(self) -> float:
        return LEAF_TOLERANCE * float(np.ptp(self.points, axis=0).max())

    def compute_responsibilities(self, block: LeafBlock) -> tuple[FloatArray, FloatArray]:
        """Assign each leaf to its cluster, and any other row by `classifier` or its nearest leaf.

        With a classifier, a new row's cluster and outlier score depend on no single leaf, so the
        typing tool can reproduce them.
        """
        labels = self.labels[block.leaf_indices]
        if self.classifier:
            other_rows = np.flatnonzero(block.leaf_distances > self._max_leaf_distance)
            for batch in generate_slices(len(other_rows), CLASSIFIER_BATCH_SIZE):
                inputs = create_inputs(block.points[other_rows[batch]])
                labels[other_rows[batch]] = self.classifier.compute_logits(inputs).argmax(axis=0)
            distances = compute_distances("euclidean", self.anonymous_centers, block.points)
            scores = distances.min(axis=0)
        else:
            scores = np.maximum(block.leaf_distances, self._distances_to_means[block.leaf_indices])
        return np.equal.outer(np.arange(self.n_clusters), labels) * 1.0, scores

    def compute_centers(self) -> FloatArray:
        return self._means

    def describe_components(self) -> list[dict[str, Any]]:
        clusters = zip(np.bincount(self.labels).tolist(), self._means.tolist(), strict=True)
        return [{"leaves": n_leaves, "point": point} for n_leaves, point in clusters]


def cut_tree(fit: Candidate | Model, n_clusters: int) -> Candidate:
    """Cut the tree of `fit` into `n_clusters`, limited to its number of distinct leaves."""
    model = fit.model if isinstance(fit, Candidate) else fit
    tree = _get_tree(model)
    max_clusters = count_distinct_points(tree.points)
    n_clusters = min(max(n_clusters, 1), max_clusters)

    def create_step(cluster_count: int) -> Step:
        step_tree = replace(tree, n_clusters=cluster_count, classifier=None)
        group_numbers = tuple(range(1, cluster_count + 1))
        step_model = replace(
            model, components=step_tree, component_groups=group_numbers, outlier_threshold=None
        )
        return Step(step_model, n_clusters, "height", step_tree.height, len(tree.points))

    larger_counts = [n for n in PLAYBACK_CLUSTER_COUNTS if n_clusters < n <= max_clusters]
    steps = tuple(map(create_step, [*larger_counts, n_clusters]))
    return Candidate(n_clusters, None, steps, steps[-1].objective)


def _get_tree(model: Model) -> LinkageTree:
    assert isinstance(model.components, LinkageTree)
    return model.components


def _add_classifier(
    fit: Candidate, current_model: Model | None, progress: ProgressCallback
) -> Candidate:
    """Return `fit` with a classifier of its cut, unless `current_model` is an older file's tree."""
    tree = _get_tree(fit.model)
    if tree.classifier or (current_model and not _get_tree(current_model).classifier):
        return fit
    center, scale = tree.points.mean(axis=0), float(tree.points.std(axis=0).max()) or 1.0
    inputs, targets = create_inputs((tree.points - center) / scale), np.eye(tree.n_clusters)
    linear = np.zeros((tree.n_clusters, len(inputs)))
    network = train_network(inputs, targets[tree.labels].T, linear, len(tree.points), progress)
    tree = replace(tree, classifier=network.with_standardization(center, scale))
    last_step = replace(fit.steps[-1], model=replace(fit.model, components=tree))
    return replace(fit, steps=(*fit.steps[:-1], last_step))


def _build_tree(
    data: DistanceData, points: FloatArray, weights: FloatArray | None
) -> Generator[Step, None, Model]:
    from scipy.spatial.distance import cdist

    metric = _get_scipy_metric(data)
    preview_step = None
    condensed_distances = np.empty(len(points) * (len(points) - 1) // 2)
    offset = 0
    # `cdist` has the Manhattan throughput for every metric.
    batch_size = min(DISTANCE_BATCH_SIZE, OPERATIONS_PER_BATCH["manhattan"] // points.size)
    for batch in generate_slices(len(points), batch_size):
        batch_distances = cdist(points[batch], points[batch.start :], metric)
        for first_column, row_distances in enumerate(batch_distances, 1):
            end = offset + len(row_distances) - first_column
            condensed_distances[offset:end] = row_distances[first_column:]
            offset = end
        if batch.stop < len(points):
            yield (preview_step := preview_step or _create_preview_step(data, points))
    linkage = data.settings.linkage
    if len(points) <= MAX_SCIPY_LEAVES and (
        weights is None or linkage not in SIZE_DEPENDENT_LINKAGES
    ):
        merges = _compute_linkage(condensed_distances, linkage)
    else:
        leaf_weights = np.ones(len(points)) if weights is None else weights
        merges = np.empty((len(points) - 1, 4))
        for index, merge in enumerate(
            iterate_weighted_merges(condensed_distances, leaf_weights, linkage)
        ):
            merges[index] = merge
            if (index + 1) % MERGES_PER_STEP == 0:
                yield (preview_step := preview_step or _create_preview_step(data, points))
    return _create_tree_model(data, points, merges, weights)


def _compute_linkage(condensed_distances: FloatArray, method: str) -> FloatArray:
    from scipy.cluster.hierarchy import linkage

    return linkage(condensed_distances, method) if len(condensed_distances) else np.empty((0, 4))


def _create_preview_step(data: DistanceData, points: FloatArray) -> Step:
    from scipy.spatial.distance import pdist

    preview_points = subsample_rows(points, PREVIEW_LEAF_COUNT)
    distances = pdist(preview_points, _get_scipy_metric(data))
    merges = _compute_linkage(distances, data.settings.linkage)
    model = _create_tree_model(data, preview_points, merges)
    return cut_tree(model, data.settings.group_count or 1).steps[-1]


def _get_scipy_metric(data: DistanceData) -> str:
    """Return SciPy's metric name. For cosine, mean-based linkages use the chord distance."""
    if data.metric == "cosine" and data.settings.linkage not in MEAN_BASED_LINKAGES:
        return "sqeuclidean"
    return "cityblock" if data.metric == "manhattan" else "euclidean"


def _create_tree_model(
    data: DistanceData, points: FloatArray, merges: FloatArray, weights: FloatArray | None = None
) -> Model:
    if _get_scipy_metric(data) == "sqeuclidean":
        merges[:, 2] /= 2  # to 1 − cos
    space = LeafSpace(data.space, points, data.metric)
    return data.create_model(LinkageTree(points, merges, 1, weights), 1, space)


class HierarchicalFitter(DistanceFitter[None]):
    """A fitter that builds the tree on first use, and then only cuts it."""

    def __init__(self, data: DistanceData) -> None:
        super().__init__(data)
        n_leaves = MAX_LEAVES if data.n_samples <= MAX_LEAVES else LEAF_SAMPLE_SIZE
        self._leaf_rows = data.get_sample_rows(n_leaves)
        self._model: Model | None = None

    def get_sampling_diagnostics(self) -> tuple[Diagnostic, ...]:
        if len(self._leaf_rows) == self.distance_data.n_samples:
            return ()
        return (create_diagnostic("tree-from-sample", rows=len(self._leaf_rows)),)

    def fit_partition(self, n_clusters: int) -> Generator[Step, None, tuple[Candidate, None]]:
        if self._model is None:
            points = self.distance_data.compute_points(self._leaf_rows)
            weights = self.distance_data.get_weights(self._leaf_rows)
            self._model = yield from _build_tree(self.distance_data, points, weights)
        candidate = cut_tree(self._model, n_clusters)
        yield candidate.steps[-1]
        return candidate, None

    def refine_partition(
        self, candidate: Candidate, state: None
    ) -> Generator[Step, None, Candidate]:
        yield from candidate.steps
        assert isinstance(candidate.model.space, LeafSpace)
        for _batch in candidate.model.space.cache_encoding(self.dataset.values):
            yield candidate.steps[-1]
        return candidate


def _check_input(dataset: Dataset, settings: Settings) -> None:
    check_distance(dataset, settings)
    if settings.distance == "manhattan" and settings.linkage in MEAN_BASED_LINKAGES:
        diagnostic = create_diagnostic("linkage-needs-mean")
        raise InputError(diagnostic.with_remedy("use-average-linkage", linkage="average"))


def _describe_fit(fit: Candidate, dataset: Dataset, settings: Settings) -> str:
    sentence = _(
        "The rows were joined by agglomerative clustering with {linkage} linkage, and the tree was "
        "cut into groups."
    ).format(linkage=_(LINKAGE_NAMES[settings.linkage]))
    sentences = [sentence, *describe_distance(fit.model, dataset, settings)]
    if dataset.sample_weights is not None and settings.linkage not in SIZE_DEPENDENT_LINKAGES:
        sentences.append(_("With this linkage, the tree does not depend on the rows’ weights."))
    tree = _get_tree(fit.model)
    if tree.classifier and len(tree.points) < len(dataset.training_rows):
        sentences.append(
            _(
                "The other rows were placed by a small neural network, trained to reproduce the "
                "groups of the tree’s rows."
            )
        )
    return join_sentences(sentences)


def _check_record(tree: LinkageTree) -> None:
    require_condition(tree.merges.shape == (len(tree.points) - 1, 4), "a linkage matrix")
    require_condition(tree.n_clusters <= len(tree.points), "a cut within the tree")
    require_condition(
        tree.classifier is None
        or tree.classifier.linear.shape == (tree.n_clusters, 1 + tree.points.shape[1]),
        "a classifier of the tree's points and clusters",
    )


_POINTS_FIELD = Field("points", "points", expect_floats("leaves", "axes"))

SPEC = DistanceSpec(
    name="tree",
    label=N_("Tree"),
    objective_label=N_("Merge height"),
    options=("distance", "linkage"),
    fitter_type=HierarchicalFitter,
    check_input=_check_input,
    describe_fit=_describe_fit,
    complete_fit=_add_classifier,
    is_hierarchical=True,
    space_types=(LeafSpace,),
    nested_records=(
        RecordType(
            "leaves",
            LeafSpace,
            define_nested_field("coordinates", "coordinates", *COORDINATE_TYPES),
            _POINTS_FIELD,
            METRIC_FIELD,
        ),
        RecordType(
            "network",
            Network,
            Field("hidden", "hidden", expect_floats("units", "inputs")),
            Field("output", "output", expect_floats("logits", "units")),
            Field("linear", "linear", expect_floats("logits", "inputs")),
        ),
    ),
    components_record=RecordType(
        "tree",
        LinkageTree,
        _POINTS_FIELD,
        Field("merges", "merges", expect_floats("merges", "merge_columns")),
        Field("cut", "n_clusters", expect_integer(1)),
        Field("leaf_weights", "leaf_weights", expect_optional(expect_floats("leaves"))),
        Field("classifier", "classifier", expect_optional(expect_type(Network))),
        check_consistency=_check_record,
    ),
)
