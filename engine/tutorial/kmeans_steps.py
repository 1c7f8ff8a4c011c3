"""Lloyd's algorithm on a toy dataset, by single assignment and update steps."""

import numpy as np

from engine.clustering.centroids import Centroids
from engine.clustering.lloyd import HalfStep, iterate_kmeans
from engine.clustering.partition import PointSet
from engine.core.arrays import FloatArray, IntArray
from engine.core.settings import Settings
from engine.tutorial.toy_data import ToyDataset


def run_kmeans(toy_dataset: ToyDataset, centers: FloatArray) -> list[HalfStep]:
    """Return every half-step from K × 2 initial `centers`. The first is an assignment."""
    point_set = PointSet(toy_dataset.values, np.ones(len(toy_dataset.values)))
    return list(iterate_kmeans(point_set, centers, Settings(init_method="textbook")))


def compute_labels(toy_dataset: ToyDataset, step: HalfStep) -> IntArray:
    """Return each row's cluster index after `step`. An update step changes no label."""
    centroids = Centroids(step.assignment_centers)
    return centroids.compute_responsibilities(toy_dataset.block)[0].argmax(axis=0)


def compute_reference_distortion(toy_dataset: ToyDataset) -> float:
    """Return the distortion that k-means reaches from the means of the true components."""
    values, labels = toy_dataset.values, toy_dataset.true_labels
    means = np.array([values[labels == label].mean(axis=0) for label in np.unique(labels)])
    return run_kmeans(toy_dataset, means)[-1].distortion
