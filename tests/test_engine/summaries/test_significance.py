import itertools

import numpy as np
import pytest
from scipy import stats

from engine.summaries.significance import Moments, Proportions, adjust_p_values

FIRST, SECOND = np.array([[True, False, False]]), np.array([[False, True, False]])


def create_proportions(counts):
    counts = np.array(counts, float)
    return Proportions.from_weight_sums(counts, counts)


def test_holm_adjustment_matches_closed_testing_with_bonferroni():
    p_values = np.array([0.04, 0.001, 0.3, 0.012, 0.013, 0.9])
    subsets = [s for size in range(1, 7) for s in itertools.combinations(range(6), size)]
    expected = [
        max(min(len(s) * p_values[list(s)].min(), 1) for s in subsets if index in s)
        for index in range(6)
    ]
    assert adjust_p_values(np.append(np.nan, p_values)) == pytest.approx(
        [np.nan, *expected], nan_ok=True
    )


def test_proportions_match_pearsons_test():
    counts = np.array([[30, 10, 25], [12, 40, 20], [22, 21, 30]])
    proportions, expected = create_proportions(counts), stats.chi2_contingency(counts)
    test = proportions.compute_omnibus_test()
    assert (test.statistic, test.p_value, *test.degrees_of_freedom) == pytest.approx(
        (expected.statistic, expected.pvalue, expected.dof)
    )
    p_values = proportions.compute_p_values(np.eye(3, dtype=bool), FIRST, SECOND)
    for level, (p_value,) in enumerate(p_values):
        pair = np.column_stack([counts[:2, level], counts[:2].sum(axis=1) - counts[:2, level]])
        assert p_value == pytest.approx(stats.chi2_contingency(pair, correction=False).pvalue)


def test_sparse_pair_gets_a_binomial_test():
    proportions = create_proportions([[2, 18], [8, 972], [10, 10]])
    expected = 2 * stats.binomtest(2, 10, 20 / 1000, alternative="greater").pvalue
    p_values = proportions.compute_p_values(np.eye(2, dtype=bool), FIRST, SECOND)
    assert p_values.ravel() == pytest.approx([expected] * 2)


@pytest.mark.parametrize("scales", [(1, 2, 4), (4, 2, 1)])
def test_means_get_the_larger_p_value_of_the_pooled_and_welch_tests(scales):
    rng = np.random.default_rng(0)
    samples = [rng.normal(s / 3, s, size) for s, size in zip(scales, (20, 50, 90), strict=True)]
    moments = Moments.from_samples([(sample, None) for sample in samples])
    expected = max(
        (stats.f_oneway(*samples, equal_var=is_pooled) for is_pooled in (True, False)),
        key=lambda test: test.pvalue,
    )
    test = moments.compute_omnibus_test()
    assert (test.statistic, test.p_value) == pytest.approx(tuple(expected))
    for second_groups, second in [(SECOND, samples[1]), (~FIRST, np.concatenate(samples[1:]))]:
        p_values = [stats.ttest_ind(samples[0], second, equal_var=e).pvalue for e in (True, False)]
        assert moments.compute_p_values(FIRST, second_groups) == pytest.approx(max(p_values))


def test_small_groups_are_not_tested():
    proportions = create_proportions([[9, 0], [0, 50], [0, 0]])
    assert proportions.compute_omnibus_test() is None
    assert np.isnan(proportions.compute_p_values(np.eye(2, dtype=bool), FIRST, SECOND)).all()


def test_weighted_test_keeps_its_level_when_the_weights_depend_on_the_answer():
    """Kish's effective size alone would reject a fifth of these samples."""
    rng, p_values = np.random.default_rng(0), []
    for _ in range(500):
        counts = rng.multinomial(400, [0.05, 0.95], 3)
        proportions = Proportions.from_weight_sums(counts * [4.0, 1], counts * [16.0, 1])
        pair_p_values = proportions.compute_p_values(np.eye(2, dtype=bool), FIRST, SECOND)
        p_values.append([proportions.compute_omnibus_test().p_value, pair_p_values[0, 0]])
    assert np.mean(np.array(p_values) < 0.05, axis=0) == pytest.approx(0.05, abs=0.025)
