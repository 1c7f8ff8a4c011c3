"""Synthetic non-Dirichlet groups, and transforms to missing values, zeros and counts."""

import numpy as np

SHAPES = ("normal", "skewed", "heavy", "curved")


def shaped(shape, sizes, parts=6, seed=0):
    """Return shuffled rows of percentages with correlated parts, and each row's true group."""
    rng = np.random.default_rng(seed)
    log_values = []
    for group_index, row_count in enumerate(sizes):
        noise = rng.normal(size=(row_count, parts))
        if shape == "skewed":
            noise = (rng.gamma(2, size=(row_count, parts)) - 2) / np.sqrt(2)
        elif shape == "heavy":
            noise *= 0.7 / np.sqrt(rng.chisquare(3, (row_count, 1)) / 3)
        elif shape == "curved":
            noise[:, 1] = (noise[:, 1] + noise[:, 0] ** 2 - 1) / 2
        axes = np.linalg.qr(rng.normal(size=(parts, parts)))[0]
        center = 2.2 * np.eye(parts)[group_index] + rng.normal(0, 0.2, parts)
        log_values.append(center + noise * (0.08 + 0.45 * 0.5 ** np.arange(parts)) @ axes)
    permutation = rng.permutation(sum(sizes))
    values = np.exp(np.vstack(log_values))[permutation]
    true_groups = np.repeat(np.arange(len(sizes)), sizes)[permutation] + 1
    return 100 * values / values.sum(axis=1, keepdims=True), true_groups


def with_blanks(values, share=0.07, seed=0):
    return np.where(np.random.default_rng(seed).random(values.shape) < share, np.nan, values)


def with_absent_part(values, share=0.3, seed=0):
    """Set the last part to zero in a random `share` of the rows, and rescale rows to 100."""
    values = values.copy()
    values[:, -1] *= np.random.default_rng(seed).random(len(values)) > share
    return 100 * values / values.sum(axis=1, keepdims=True)


def as_counts(values, least=15, most=2000, seed=0):
    rng = np.random.default_rng(seed)
    totals = np.exp(rng.uniform(np.log(least), np.log(most), len(values))).astype(int)
    return rng.multinomial(totals, values / values.sum(axis=1, keepdims=True)) * 1.0
