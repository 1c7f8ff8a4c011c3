"""How often the default settings recover the true groups of distorted synthetic tables.

Run from the project root: python -m tests.benchmarks.scoreboard [SEED_COUNT] [NAME]...
"""

import sys
import time

import numpy as np
from sklearn.metrics import adjusted_rand_score

from engine.core.settings import Settings
from engine.selection.analysis import run_analysis
from tests.shapes import as_counts, shaped, with_absent_part, with_blanks
from tests.tables import planted, table_of

MIN_ADJUSTED_RAND_INDEX, MAX_UNASSIGNED_SHARE = 0.85, 0.05


def duplicate_first_third(values, true_groups):
    row_indices = np.r_[: len(true_groups), : len(true_groups) // 3]
    return values[row_indices], true_groups[row_indices]


def duplicate_all_rows(values, true_groups):
    return np.vstack([values, values]), np.tile(true_groups, 2)


def add_noise_rows(values, true_groups):
    rng = np.random.default_rng(len(true_groups))
    noise_rows = 100 * rng.dirichlet(np.ones(values.shape[1]), 15)
    return np.vstack([values, noise_rows]), np.append(true_groups, [0] * 15)


TRANSFORMS = {
    "rounded": lambda values, true_groups: (values.round(), true_groups),
    "decimals": lambda values, true_groups: (values.round(2), true_groups),
    "missing": lambda values, true_groups: (with_blanks(values), true_groups),
    "absent": lambda values, true_groups: (with_absent_part(values), true_groups),
    "counts": lambda values, true_groups: (as_counts(values, 40), true_groups),
    "large-counts": lambda values, true_groups: (as_counts(values, 2000, 30_000), true_groups),
    "block": duplicate_first_third,
    "duplicated": duplicate_all_rows,
    "noise": add_noise_rows,
}
# Each is (distribution, group_sizes, part_count, space-separated keys of TRANSFORMS).
SCENARIOS = [
    ("dirichlet", (40,), 4, "decimals duplicated"),
    ("dirichlet", (150,), 6, "decimals block"),
    ("dirichlet", (6000,), 8, "rounded missing"),
    ("dirichlet", (20, 15, 12), 6, "rounded"),
    ("dirichlet", (300, 200, 100), 8, "absent rounded missing"),
    ("dirichlet", (300, 300, 25), 8, "noise decimals block"),
    ("dirichlet", (60,) * 10, 12, "decimals"),
    ("dirichlet", (12_000, 8000, 60), 10, "rounded"),
    ("dirichlet", (150, 100, 80), 8, "counts missing"),
    ("dirichlet", (150, 100, 80), 5, "large-counts"),
    ("normal", (400,), 5, "decimals"),
    ("normal", (600,), 6, "rounded"),
    ("normal", (25, 20, 15), 5, "decimals"),
    ("normal", (250, 200, 150), 6, "rounded"),
    ("normal", (250, 200, 150), 6, "missing"),
    ("normal", (250, 200, 150), 6, "absent decimals"),
    ("normal", (250, 200, 150), 6, "noise duplicated"),
    ("normal", (250, 200, 150), 6, "counts"),
    ("normal", (250, 200, 150), 6, "large-counts"),
    ("normal", (9000, 6000, 30), 6, "decimals"),
    ("skewed", (800,), 5, "decimals"),
    ("skewed", (300, 200, 100), 6, "decimals"),
    ("heavy", (800,), 5, "decimals"),
    ("heavy", (300, 200, 100), 6, "decimals"),
    ("curved", (800,), 5, "decimals"),
    ("curved", (300, 200, 100), 6, "decimals"),
]


def find_failure(distribution, group_sizes, part_count, transform_names, seed):
    """Return a description of the failure, or None if the true groups are recovered."""
    if distribution == "dirichlet":
        values, true_groups = planted(group_sizes, part_count, precision=60, lead=8, seed=seed)
        values = 100 * values
    else:
        values, true_groups = shaped(distribution, group_sizes, part_count, seed)
    for name in transform_names.split():
        values, true_groups = TRANSFORMS[name](values, true_groups)
    result = run_analysis(table_of(values), Settings())
    actual, expected = result.grouping.groups[true_groups > 0], true_groups[true_groups > 0]
    if result.model.group_count != len(group_sizes):
        return f"{result.model.group_count} groups"
    if (unassigned_share := (actual <= 0).mean()) > MAX_UNASSIGNED_SHARE:
        return f"{unassigned_share:.0%} in no group"
    rand_index = adjusted_rand_score(expected[actual > 0], actual[actual > 0])
    return f"ARI {rand_index:.2f}" if rand_index < MIN_ADJUSTED_RAND_INDEX else None


def main(seed_count="5", *name_filters):
    seeds, success_count, run_count = range(int(seed_count)), 0, 0
    for scenario in SCENARIOS:
        distribution, group_sizes, part_count, transform_names = scenario
        dimensions = f"{len(group_sizes)} in {sum(group_sizes)} × {part_count}"
        name = f"{distribution}, {dimensions}, {transform_names}"
        if name_filters and not any(substring in name for substring in name_filters):
            continue
        start_time = time.process_time()
        failures = [message for seed in seeds if (message := find_failure(*scenario, seed))]
        success_count += len(seeds) - len(failures)
        run_count += len(seeds)
        mean_time_s = (time.process_time() - start_time) / len(seeds)
        print(f"{name:52} {mean_time_s:4.1f} s  {'; '.join(failures)}", flush=True)
    print(f"correct groups in {success_count} of {run_count} runs")


if __name__ == "__main__":
    main(*sys.argv[1:])
