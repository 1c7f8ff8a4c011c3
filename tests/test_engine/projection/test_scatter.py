"""Maps, log-ratio axes, and the treatment of zeros in a projection."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from engine.core.settings import Settings
from engine.preprocessing.dataset import prepare_dataset
from engine.projection.geography import find_coordinate_columns
from engine.projection.projections import Plane
from engine.projection.scatter import Scatter
from engine.projection.viewport import compute_padded_viewport
from tests.tables import create_table


def create_scatter(table, *axes, is_map=False):
    return Scatter.from_axes(table, prepare_dataset(table, Settings()), axes, is_map)


def create_map(**coordinates):
    row_count = len(next(iter(coordinates.values())))
    table = create_table(np.random.default_rng(0).random((row_count, 3)), **coordinates)
    return create_scatter(table, *zip(coordinates), is_map=True)


def generate_trace_elements(row_count=600):
    """Return log-normal amounts with two latent factors, and means over six orders of magnitude."""
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(row_count, 2)) @ rng.normal(0, 0.5, (2, 20))
    return np.exp(logs + rng.normal(0, 0.3, logs.shape) + np.linspace(-4, 10, 20))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("Latitude,Longitude", ("Longitude", "Latitude")),
        ("decimalLatitude,decimalLongitude,x,y", ("decimalLongitude", "decimalLatitude")),
        ("緯度,経度", ("経度", "緯度")),
        ("Y,XCOO,YCOO", ("XCOO", "YCOO")),
        ("UTM_N,UTM_E,UTM zone", ("UTM_E", "UTM_N")),
        ("Northing (m),Easting (m)", ("Easting (m)", "Northing (m)")),
        ("X,Y", ("X", "Y")),
        ("Latitude,Age", None),
        ("Age,Income", None),
    ],
)
def test_coordinate_columns_are_found(names, expected):
    table = create_table(np.ones((2, 3)), **{name: [1, 2] for name in names.split(",")})
    assert find_coordinate_columns(table, table.suggested_parts) == expected


def test_parts_named_x_and_y_are_not_coordinates():
    assert find_coordinate_columns(create_table(np.ones((2, 3)), "xyz"), "xyz") is None


@pytest.mark.parametrize("is_swapped", [False, True])
@pytest.mark.parametrize(("longitude", "latitude"), [(30, 68), (180, -17), (0, 51), (-100, 0)])
def test_map_distances_are_proportional_to_great_circle_distances(longitude, latitude, is_swapped):
    offsets = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 30))
    columns = {"lon": (longitude + offsets[0] + 180) % 360 - 180, "lat": latitude + offsets[1]}
    scatter = create_map(**dict(sorted(columns.items()) if is_swapped else columns))
    points = scatter.points * [1, scatter.compute_aspect(compute_padded_viewport(scatter.points))]
    lon, lat = np.radians(list(columns.values()))
    vectors = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    ratios = cdist(points[:1], points[1:]) / np.arccos(vectors[1:] @ vectors[0])
    assert ratios.max() / ratios.min() < 1.03


def test_world_map_keeps_its_usual_edges_and_omits_impossible_positions():
    longitudes = [-150, -100, -30, 10, 60, 100, 155, -999]
    scatter = create_map(lon=longitudes, lat=[*range(7), -999])
    assert scatter.points[:-1, 0].tolist() == longitudes[:-1]
    assert np.isnan(scatter.points[-1]).all()


@pytest.mark.parametrize(
    ("xs", "ys", "scale"),
    [
        ([24.1234, 30.4567, 33.7891], [66.1234, 68.4567, 70.7891], "longitude"),
        ([0.5, 20, 45], [1.25, 30, 60], "linear"),
        ([547960, 770025, 498651], [7693790, 7679170, 7668150], "linear"),
    ],
)
def test_x_and_y_are_degrees_only_if_their_values_say_so(xs, ys, scale):
    assert create_map(X=xs, Y=ys).scales[0] == scale


def test_ratio_axis_replaces_one_zero_and_omits_two_zeros():
    values = np.random.default_rng(0).uniform(10, 20, (40, 3))
    values[0, 0], values[1, :2] = 0, 0
    scatter = create_scatter(
        create_table(values, "abc", depth=np.arange(40)), ("a", "b"), ("depth",)
    )
    expected = np.column_stack([np.log10(values[2:, 0] / values[2:, 1]), np.arange(2, 40)])
    assert scatter.points[2:] == pytest.approx(expected)
    shares = values / values.sum(axis=1, keepdims=True)
    assert 10 ** scatter.points[0, 0] == pytest.approx(0.65 * shares[2:, 0].min() / shares[0, 1])
    assert np.isnan(scatter.points[1]).all()


def test_biplot_is_the_pca_of_centered_log_ratios():
    values = generate_trace_elements()
    plane = Plane.from_log_ratios(prepare_dataset(create_table(values), Settings()))
    logs = np.log(values) - np.log(values).mean(axis=1, keepdims=True)
    vectors, singular_values, _axes = np.linalg.svd(logs - logs.mean(axis=0), full_matrices=False)
    assert abs(plane.project_rows(values)) == pytest.approx(abs(vectors * singular_values)[:, :2])
    variances = singular_values**2
    assert plane.explained_variance_ratio == pytest.approx(variances[:2] / variances.sum())


@pytest.mark.parametrize("cause", ["detection limit", "not measured", "low outlier", "blank"])
def test_rows_with_zeros_stay_near_their_true_positions(cause):
    true_values = generate_trace_elements()
    values = true_values.copy()
    rows = np.argsort(values[:, 0])[:20] if cause == "detection limit" else np.arange(20)
    values[rows, 0] = np.nan if cause == "blank" else 0
    if cause == "low outlier":
        values[-1, 0] *= 1e-6
    dataset = prepare_dataset(create_table(values), Settings(missing_values="unknown"))
    plane = Plane.from_log_ratios(dataset)
    true_points = plane.project_rows(true_values)
    offsets = (plane.project_rows(values) - true_points)[rows].mean(axis=0)
    assert (abs(offsets) < 0.5 * true_points.std(axis=0)).all()
