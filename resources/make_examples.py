"""Write the example tables and their thumbnails. All of their rows are synthetic."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from gui.state.examples import EXAMPLES
from resources.example_thumbnails import render_thumbnail

OUTPUT_DIRECTORY = Path(__file__).resolve().parent / "examples"

PART_NAMES = "Price Bargains Quality Craft Novelty Status Ease Speed Health Nature Family Tradition"
REGIONS = ("North", "East", "South", "West", "Capital")
# Each segment: mixture weight, leading alphas, mean age, median spending, region weights.
SEGMENTS = (
    (0.30, {"Price": 6.0, "Bargains": 4.5}, 44, 180, (3, 2, 3, 2, 1)),
    (0.24, {"Ease": 5.5, "Speed": 4.5}, 34, 320, (1, 2, 1, 2, 5)),
    (0.19, {"Family": 5.5, "Tradition": 4.0, "Quality": 2.0}, 58, 260, (4, 2, 3, 1, 1)),
    (0.16, {"Health": 5.5, "Nature": 5.0}, 41, 390, (1, 2, 1, 5, 2)),
    (0.11, {"Status": 5.0, "Novelty": 4.0, "Craft": 3.0}, 31, 640, (1, 2, 1, 1, 6)),
)

ACTIVITIES = ("Television", "Reading", "Gardening", "Sport", "Friends", "Gaming", "Social media")
# Each lifestyle's leading alphas.
LIFESTYLES = (
    {"Television": 9.0, "Reading": 1.5},
    {"Gardening": 6.0, "Reading": 5.0},
    {"Sport": 6.0, "Friends": 5.0},
    {"Gaming": 5.5, "Social media": 6.0},
)
# Each age band: its share of the population, its respondent count, and its lifestyle weights.
AGE_BANDS = {
    "18–34": (0.25, 900, (0.08, 0.04, 0.28, 0.60)),
    "35–54": (0.33, 400, (0.38, 0.20, 0.29, 0.13)),
    "55+": (0.42, 200, (0.56, 0.34, 0.08, 0.02)),
}

# Each soil, outwards from a river: its farthest distance in meters, its mean percentages of sand,
# silt and clay, its mean pH, and its usual land use.
SOILS = (
    (330, (74, 17, 9), 6.1, "Woodland"),
    (900, (14, 33, 53), 7.3, "Pasture"),
    (np.inf, (22, 62, 16), 6.7, "Crops"),
)


def write_csv(file_name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (OUTPUT_DIRECTORY / file_name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def write_classic_example() -> None:
    rng = np.random.default_rng(1)
    shares = np.vstack([rng.dirichlet(alpha, 100) for alpha in [(1, 2, 5), (5, 3, 4), (2, 5, 1)]])
    write_csv("classic.csv", "ABC", shares.round(12).tolist())


def write_customers_example(
    file_name: str, row_count: int, first_id: int, weight_factors: Sequence[float]
) -> None:
    rng = np.random.default_rng(first_id)
    weights = np.array([segment[0] for segment in SEGMENTS]) * weight_factors
    rows = []
    for row_index, segment_index in enumerate(
        rng.choice(len(SEGMENTS), row_count, p=weights / weights.sum())
    ):
        _, leading_alphas, mean_age, median_spending, region_weights = SEGMENTS[segment_index]
        alpha = [1.1 * leading_alphas.get(part_name, 1) for part_name in PART_NAMES.split()]
        rows.append(
            [
                f"C{first_id + row_index:05}",
                *(100 * rng.dirichlet(alpha)).round(1).tolist(),
                int(np.clip(rng.normal(mean_age, 10), 18, 88)),
                REGIONS[rng.choice(len(REGIONS), p=np.divide(region_weights, sum(region_weights)))],
                round(median_spending * rng.lognormal(0, 0.4)),
            ]
        )
    write_csv(file_name, ["Customer", *PART_NAMES.split(), "Age", "Region", "Spending"], rows)


def write_survey_example() -> None:
    """Write a survey that oversamples the young, with post-stratification weights by age band."""
    rng = np.random.default_rng(2)
    row_count = sum(band[1] for band in AGE_BANDS.values())
    rows = []
    for age_band, (population_share, respondent_count, lifestyle_weights) in AGE_BANDS.items():
        sample_weight = round(population_share * row_count / respondent_count, 4)
        for index in rng.choice(len(LIFESTYLES), respondent_count, p=lifestyle_weights):
            alpha = [2 * LIFESTYLES[index].get(activity, 1) for activity in ACTIVITIES]
            rows.append([*(100 * rng.dirichlet(alpha)).round(1).tolist(), age_band, sample_weight])
    write_csv(
        "free_time.csv",
        ["Respondent", *ACTIVITIES, "Age", "Survey weight"],
        ([f"R{number:04}", *rows[i]] for number, i in enumerate(rng.permutation(row_count), 1)),
    )


def write_soil_example() -> None:
    """Write topsoil samples from a jittered 200 m grid across a meandering river's valley."""
    rng = np.random.default_rng(6)
    land_uses = [soil[3] for soil in SOILS]
    rows = []
    for number, cell in enumerate(np.ndindex(30, 20), 1):
        easting, northing = 200 * (cell + rng.uniform(0.2, 0.8, 2))
        river_northing = 1500 + 0.17 * easting + 650 * np.sin(easting / 800)
        distance = abs(northing - river_northing + rng.normal(0, 60))
        _, percentages, mean_ph, land_use = next(soil for soil in SOILS if distance < soil[0])
        rows.append(
            [
                f"S{number:03}",
                round(42_000 + easting),
                round(17_000 + northing),
                *(100 * rng.dirichlet(0.45 * np.array(percentages))).round(2).tolist(),
                round(rng.normal(mean_ph, 0.35), 1),
                land_use if rng.random() < 0.65 else rng.choice(land_uses),
            ]
        )
    header = ["Sample", "Easting", "Northing", "Sand", "Silt", "Clay", "pH", "Land use"]
    write_csv("soils.csv", header, rows)


def write_geyser_example() -> None:
    rng = np.random.default_rng(3)
    short_eruptions = rng.multivariate_normal([2.0, 55], [[0.07, 0.45], [0.45, 34]], 90)
    long_eruptions = rng.multivariate_normal([4.3, 80], [[0.17, 0.9], [0.9, 36]], 160)
    rows = rng.permutation(np.vstack([short_eruptions, long_eruptions])).round(2)
    write_csv("geyser.csv", ["Eruption (minutes)", "Wait (minutes)"], rows.tolist())


if __name__ == "__main__":
    write_classic_example()
    write_customers_example("customers.csv", 5000, 1, [1, 1, 1, 1, 1])
    write_customers_example("customers_next_month.csv", 800, 5001, [0.8, 1.1, 1, 1.4, 1])
    write_survey_example()
    write_soil_example()
    write_geyser_example()
    for example in EXAMPLES:
        render_thumbnail(example).save(str(example.thumbnail_path))
