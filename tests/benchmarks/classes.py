"""Learning known classes, beside scikit-learn's cross-validation of two classifiers."""

from dataclasses import replace

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from engine.core.settings import Settings
from engine.core.table import Column
from engine.selection.analysis import run_analysis
from tests.benchmarks.timing import SEED, Measurement, measure_engine_time, measure_min_time
from tests.tables import create_table, generate_dirichlet_groups


def benchmark_known_classes(_directory):
    shares, classes = generate_dirichlet_groups((400,) * 5, 30, 40, 2, SEED)
    table = create_table(shares)
    table = replace(table, columns=(*table.columns, Column("class", classes * 1.0)))

    def cross_validate_baselines():
        logs, lda = np.log(shares), LinearDiscriminantAnalysis("lsqr", "auto")
        cross_val_score(lda, logs - logs.mean(axis=1, keepdims=True), classes)
        cross_val_score(KNeighborsClassifier(), np.sqrt(shares), classes)

    time_s = measure_engine_time(lambda: run_analysis(table, Settings(class_column="class")))[0]
    baseline_s = measure_min_time(cross_validate_baselines)[0]
    yield Measurement("Known classes, 2,000 × 30, cross-validated", time_s, baseline_s, 1)
