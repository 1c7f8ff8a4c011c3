"""Shared by the benchmarks: synthetic data, timers, and the record of one measurement."""

import time
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from tests.tables import planted

# The seed changes on every run, so that the code cannot be tuned to particular tables.
SEED = int(time.time())
# A fit is valid if its log-likelihood per row is at most this far below the baseline's.
LOG_LIKELIHOOD_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Measurement:
    title: str
    value: float
    baseline_value: float
    min_ratio: float  # the target for `ratio`; below 1 if Partwise may be slower than the baseline
    comment: str = ""
    is_valid: bool = True
    unit: str = "s"

    @property
    def ratio(self):
        return self.baseline_value / self.value

    @property
    def is_target_met(self):
        return self.is_valid and self.ratio >= self.min_ratio

    def __str__(self):
        def format_speedup(ratio):
            return f"{ratio:.3g}× faster" if ratio >= 1 else f"{1 / ratio:.3g}× slower"

        ratio_cells = [format_speedup(self.ratio), format_speedup(self.min_ratio)]
        if self.unit != "s":
            ratio_cells = [f"{1 / self.ratio:.2g}×", f"at most {1 / self.min_ratio:.2g}×"]
        value_cells = [
            f"{value:.3g} {self.unit}" if self.unit else ""
            for value in (self.value, self.baseline_value)
        ]
        status = "met" if self.is_target_met else "**missed**"
        verdict = " ".join(filter(None, [status, self.comment]))
        return f"| {' | '.join([self.title, *value_cells, *ratio_cells, verdict])} |"


def generate_shares(row_count, part_count, group_count, is_overlapping, seed_offset=0):
    """Return shares from groups of unequal sizes.

    With `is_overlapping` and 12 parts, 20% of the rows are more probable in another group.
    """
    weights = np.linspace(2, 1, group_count) / (1.5 * group_count)
    group_sizes = np.random.default_rng(SEED).multinomial(row_count, weights)
    precision, separation = (
        (1.2 * part_count + 5, 3) if is_overlapping else (4 * part_count + 20, 8)
    )
    return planted(group_sizes, part_count, precision, separation, SEED + seed_offset)[0]


def add_unobserved_values(values):
    """Return a copy with the smallest 20% of each column zero, and 5% of the cells missing."""
    sparse_values = np.where(values < np.quantile(values, 0.2, axis=0), 0, values)
    sparse_values[np.random.default_rng(SEED).random(values.shape) < 0.05] = np.nan
    return sparse_values


def measure_min_time(function, budget_s=2.0):
    """Call `function` up to five times, until `budget_s` is used.

    Return the minimum duration in seconds and the last return value.
    """
    durations_s = []
    while len(durations_s) < 5 and sum(durations_s) < budget_s:
        start_time = time.perf_counter()
        return_value = function()
        durations_s.append(time.perf_counter() - start_time)
    return min(durations_s), return_value


def measure_engine_time(function, budget_s=2.0):
    """Call `measure_min_time` with one BLAS thread, since the engine parallelizes over blocks."""
    with threadpool_limits(1, "blas"):
        return measure_min_time(function, budget_s)


def compare_log_likelihoods(log_likelihood, baseline_log_likelihood, row_count):
    """Return the `is_valid` and `comment` fields of a Measurement."""
    gain = (log_likelihood - baseline_log_likelihood) / row_count
    return {"is_valid": gain > -LOG_LIKELIHOOD_TOLERANCE, "comment": f"({gain:+.0e} per row)"}
