"""The calibration of confidences, stability verdicts, intervals and the goodness-of-fit test.

Run from the project root: python -m tests.benchmarks.calibration [SEED_COUNT]
"""

import sys
from collections import Counter

import numpy as np

from engine.core.settings import Settings
from engine.evaluation.stability import compute_stability
from engine.selection.analysis import run_analysis
from engine.selection.goodness_of_fit import check_result
from tests.shapes import as_counts, shaped, with_absent_part, with_blanks
from tests.tables import planted, table_of


def report_confidence_calibration(seeds):
    is_correct = []
    for seed in seeds:
        values, true_groups = planted((400, 300, 200), 4, precision=10, lead=4, seed=seed)
        assignment = run_analysis(table_of(values), Settings()).grouping.assignment
        groups = assignment.groups
        majority_labels = np.array(
            [np.bincount(true_groups[groups == k], minlength=1).argmax() for k in range(9)]
        )
        is_in_bin = np.abs(assignment.confidence - 0.9) < 0.03
        is_correct += (majority_labels[groups] == true_groups)[is_in_bin].tolist()
    accuracy = np.mean(is_correct)
    print(f"rows with 87% to 93% confidence: {accuracy:.1%} of {len(is_correct)} are correct")


def report_spurious_group_verdicts(seeds):
    for method in ("dirichlet", "kmeans"):
        for row_count in (40, 300, 20_000):
            verdict_counts = Counter()
            for seed in seeds:
                settings = Settings(method=method, group_count=2 + seed % 3)
                for values, _ in (
                    planted((row_count,), 5, seed=seed),
                    shaped("normal", (row_count,), 4, seed),
                ):
                    stabilities = compute_stability(run_analysis(table_of(values), settings))
                    verdict_counts.update(stability.verdict for stability in stabilities)
            title = f"one cluster split by {method}, {row_count} rows"
            print(f"{title}: {dict(verdict_counts)}", flush=True)


def report_interval_coverage(seeds):
    alphas, weights = np.array([[9.0, 3, 3], [3, 9, 3]]), [0.7, 0.3]
    for row_count in (300, 50_000):
        is_covered = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            values = rng.gamma(alphas[rng.choice(2, 300_000 + row_count, p=weights)])
            result = run_analysis(table_of(values[:row_count]), Settings(group_count=2))
            # The true values are those of the Bayes classifier on 300,000 held-out rows.
            test_shares = values[row_count:] / values[row_count:].sum(axis=1, keepdims=True)
            log_joint = np.log(test_shares) @ (alphas - 1).T + np.log(weights)
            group_mask = log_joint.argmax(axis=1) == 0
            true_values = np.append(group_mask.mean(), test_shares[group_mask].mean(axis=0))
            stability = compute_stability(result)[0]
            lower_bounds, upper_bounds = np.column_stack(
                [stability.share_interval, stability.mean_intervals]
            )
            is_covered += ((lower_bounds <= true_values) & (true_values <= upper_bounds)).tolist()
        coverage = np.mean(is_covered)
        print(f"95% intervals, {row_count} rows: {coverage:.0%} of {len(is_covered)} cover")


def has_adequate_fit(values):
    return check_result(run_analysis(table_of(values), Settings(group_count=3))).has_passed


def report_goodness_of_fit_rates(seeds):
    transforms = {
        "exact": lambda values: values,
        "rounded": np.round,
        "absent": with_absent_part,
        "missing": lambda values: with_blanks(values.round()),
        "counts": as_counts,
    }
    for name, transform in transforms.items():
        has_passed = [
            has_adequate_fit(transform(100 * values))
            for group_size in (15, 200, 3000)
            for seed in seeds
            for values, _ in [planted((group_size,) * 3, 3 + seed % 6, precision=15, seed=seed)]
        ]
        print(f"Dirichlet tables, {name}: {sum(has_passed)} of {len(has_passed)} pass", flush=True)
    failure_count = sum(
        not has_adequate_fit(shaped("normal", (300,) * 3, seed=seed)[0]) for seed in seeds
    )
    print(f"correlated parts, three Dirichlet components: {failure_count} of {len(seeds)} fail")


def main(seed_count="10"):
    seeds = range(int(seed_count))
    report_confidence_calibration(seeds)
    report_spurious_group_verdicts(seeds)
    report_interval_coverage(seeds)
    report_goodness_of_fit_rates(seeds)


if __name__ == "__main__":
    main(*sys.argv[1:])
