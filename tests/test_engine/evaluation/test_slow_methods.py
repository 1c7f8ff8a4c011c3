import numpy as np
import pytest

from engine.core.progress import ignore_progress
from engine.core.settings import Settings
from engine.evaluation.method_comparison import compare_methods
from engine.selection.analysis import run_analysis
from tests.tables import create_table, generate_dirichlet_groups


@pytest.mark.parametrize("has_blanks", [False, True])
def test_comparison_leaves_out_the_gaussian_mixture_for_many_blanks_but_not_zeros(has_blanks):
    shares, _ = generate_dirichlet_groups((40, 40), 100, precision=20, dominance_ratio=30)
    counts = np.random.default_rng(0).multinomial(np.arange(40, 120), shares) * 1.0
    if has_blanks:
        counts[counts == 0] = np.nan
    settings = Settings(method="kmeans", group_count=2, missing_values="unknown")
    comparisons = compare_methods(run_analysis(create_table(counts), settings), 2, ignore_progress)
    methods = {comparison.method for comparison in comparisons}
    assert methods - {"gaussian"} == {"dirichlet", "counts", "boxcox", "kmeans", "kmedoids", "tree"}
    assert ("gaussian" in methods) != has_blanks
