"""The pooled neighbor graph, its partitions and its score, against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.neighbors import NearestNeighbors

from engine.clustering import neighbor_graph
from engine.clustering.box_cox_fitter import BoxCoxFitter
from engine.clustering.box_cox_sample import BoxCoxSample
from engine.clustering.neighbor_graph import NeighborGraph, find_neighbors
from engine.clustering.silhouette import compute_mean_silhouettes
from engine.core.settings import Settings
from engine.preprocessing.dataset import prepare_dataset
from tests.shapes import generate_shaped_groups
from tests.tables import create_table


def generate_rings(row_count):
    """Return points on three concentric rings, which no convex clusters separate."""
    rng = np.random.default_rng(0)
    labels = np.arange(row_count) % 3
    angles = np.linspace(0, 2 * np.pi, row_count)
    radii = 2 + labels + rng.normal(0, 0.03, row_count)
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]), labels


def test_each_space_contributes_its_ten_nearest_neighbors():
    point_sets = np.random.default_rng(0).normal(size=(2, 300, 4))
    neighbors = np.hsplit(NeighborGraph(list(point_sets), 5).neighbors, 2)
    for actual, points in zip(neighbors, point_sets, strict=True):
        expected = NearestNeighbors(n_neighbors=10).fit(points).kneighbors(return_distance=False)
        assert np.sort(actual).tolist() == np.sort(expected).tolist()


@pytest.mark.parametrize("row_count", [6, 63, 64, 65, 256, 2040])
@pytest.mark.parametrize("decimals", [0, 8])
def test_neighbors_are_distinct_other_rows_at_the_lowest_distances(row_count, decimals):
    points = np.random.default_rng(row_count).normal(size=(row_count, 2)).round(decimals) / 3
    neighbors = find_neighbors(points, 5)
    assert all(len({row, *others}) == 6 for row, others in enumerate(neighbors.tolist()))
    distances = np.linalg.norm(points[neighbors] - points[:, None], axis=2)
    expected = NearestNeighbors(n_neighbors=5).fit(points).kneighbors()[0]
    assert np.sort(distances) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("max_dense_rows", [0, 1000])
def test_dense_and_sparse_solvers_separate_concentric_rings(max_dense_rows, monkeypatch):
    monkeypatch.setattr(neighbor_graph, "MAX_DENSE_ROWS", max_dense_rows)
    points, expected = generate_rings(600)
    labels = NeighborGraph([points], 15).partition_rows(3).argmax(axis=0)
    assert adjusted_rand_score(expected, labels) == 1


def test_score_is_modularity_at_resolution_one_half_plus_0_8_silhouettes():
    values = generate_shaped_groups("normal", (90, 60), 3)[0]
    dataset = prepare_dataset(create_table(values), Settings())
    sample = BoxCoxSample(dataset, 0, 15)
    labels, points = (np.arange(150) % 3 == 0) * 1, sample.geometries[0].block.points.T
    labels = np.where(points[:, 0] > 0, 2, labels)
    within = np.mean(
        [
            labels[row] == labels[other]
            for row in range(150)
            for other in sample.graph.neighbors[row]
        ]
    )
    by_chance = np.mean(labels[:, None] == labels)
    expected = within - 0.5 * by_chance + 0.8 * silhouette_score(points, labels)
    assert sample.score_labelings([labels])[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("moved_share", "score_deficit", "expected"),
    [(0, 0, 1), (0.2, 0, 0.9), (0.2, 0.03, 0.946), (0.2, 1, 1)],
)
def test_confidence_is_the_weighted_agreement_of_the_geometries(
    moved_share, score_deficit, expected
):
    values = generate_shaped_groups("normal", (150, 150), 6)[0]
    settings = Settings(method="boxcox", group_count=2)
    fitter = BoxCoxFitter(prepare_dataset(create_table(values), settings), settings)
    with pytest.raises(StopIteration) as end:
        steps = fitter.fit(2, None)
        while True:
            next(steps)
    fit = end.value.value.state[0]
    is_moved = np.random.default_rng(0).permutation(300) < 300 * moved_share
    rival = replace(fit, labels=fit.labels ^ is_moved, score=fit.score - score_deficit)
    confidence = fitter.create_candidate(fit, [fit, rival]).model.predict(values).confidence
    assert confidence.mean() == pytest.approx(expected, abs=0.025)


def test_silhouettes_of_several_labelings_ignore_empty_clusters():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60, 3))
    labelings = np.array([rng.integers(4, size=60), 3 * (points[:, 0] > 0), np.full(60, 2)])
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    expected = [*(silhouette_score(points, labels) for labels in labelings[:2]), 0]
    assert compute_mean_silhouettes(distances, labelings) == pytest.approx(expected)


def test_equally_distant_neighbors_are_taken_in_row_order():
    neighbors = find_neighbors(np.zeros((500, 2)), 3)
    assert np.sort(neighbors)[[0, 1, 499]].tolist() == [[1, 2, 3], [0, 2, 3], [0, 1, 2]]


def test_dense_solver_gives_the_partition_if_arpack_does_not_converge(monkeypatch):
    monkeypatch.setattr(neighbor_graph, "MAX_ARPACK_RESTARTS", 1)
    points, expected = generate_rings(900)
    labels = NeighborGraph([points], 15).partition_rows(3).argmax(axis=0)
    assert adjusted_rand_score(expected, labels) == 1
