"""End-to-end fits, from a table in memory to each row's group, against other libraries."""

import shutil
import subprocess
from functools import partial
from itertools import product

import numpy as np
from nongaussian_mixtures import DirichletMixture
from PIL import Image
from scipy.stats import gmean
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from engine.clustering.quantization.image_file import load_image
from engine.core.settings import Settings
from engine.models.em import evaluate_mixture
from engine.preprocessing.loading import read_table
from engine.selection.analysis import run_analysis
from tests.benchmarks.timing import (
    SEED,
    Measurement,
    add_unobserved_values,
    compare_log_likelihoods,
    generate_shares,
    measure_engine_time,
    measure_min_time,
)
from tests.tables import create_table

# Each is (row_count, part_count, group_count).
PROBLEM_SIZES = [
    (300, 3, 3),
    (10_000, 3, 3),
    (10_000, 12, 5),
    (100_000, 12, 5),
    (10**6, 12, 5),
    (10_000, 200, 4),
]
OVERLAP_LABELS = {False: "separated", True: "overlapping"}
TWINS_R_SCRIPT = """
suppressMessages(library(DirichletMultinomial))
counts <- t(as.matrix(read.csv(system.file("extdata", "Twins.csv", package = "DirichletMultinomial"), row.names = 1)))
write.csv(counts, commandArgs(TRUE)[1])
cat(system.time(fits <- parallel::mclapply(7:1, dmn, count = counts, mc.preschedule = FALSE))[["elapsed"]], min(sapply(fits, laplace)))
"""  # noqa: E501


def create_baseline_dirichlet(group_count):
    return DirichletMixture(group_count, tol=1e-7, max_iter=1000, random_state=0)


def fit_and_predict(estimator, values):
    """Return the fitted `estimator`. Like `run_analysis`, compute every row's probabilities."""
    estimator.fit(values).predict_proba(values)
    return estimator


def measure_analysis_time(values, settings):
    return measure_engine_time(partial(run_analysis, create_table(values), settings))


def measure_mixture_fit(title, values, settings, estimator, min_ratio):
    time_s, result = measure_analysis_time(values, settings)
    baseline_s, _ = measure_min_time(partial(fit_and_predict, estimator, values))
    validity_fields = compare_log_likelihoods(
        result.fit.final_objective, len(values) * estimator.score(values), len(values)
    )
    return Measurement(title, time_s, baseline_s, min_ratio, **validity_fields)


def measure_dirichlet_fit(row_count, part_count, group_count, is_overlapping, seed_offset):
    values = generate_shares(row_count, part_count, group_count, is_overlapping, seed_offset)
    settings = Settings(method="dirichlet", group_count=group_count, n_starts=1)
    title = f"Dirichlet fit, {row_count:,} × {part_count}, {OVERLAP_LABELS[is_overlapping]}"
    return measure_mixture_fit(title, values, settings, create_baseline_dirichlet(group_count), 5)


def benchmark_dirichlet(_directory):
    """Yield the median ratio of several tables, since the baseline's time varies tenfold."""
    medians = []
    for size, is_overlapping in product(PROBLEM_SIZES, OVERLAP_LABELS):
        trial_count = 3 if size[0] >= 10**6 else 7
        trials = [measure_dirichlet_fit(*size, is_overlapping, i) for i in range(trial_count)]
        medians.append(sorted(trials, key=lambda trial: trial.ratio)[trial_count // 2])
        yield medians[-1]
    mean_times_s = gmean([(median.value, median.baseline_value) for median in medians])
    yield Measurement("Dirichlet fit, geometric mean", *mean_times_s, 10)


def select_baseline_group_count(values):
    """Return the group count that minimizes the baseline's BIC, for `values` with 12 parts."""
    bic_scores, best_count = {}, 1
    while (group_count := len(bic_scores) + 1) <= best_count + 3:
        penalty = (13 * group_count - 1) * np.log(len(values))
        mean_log_likelihood = create_baseline_dirichlet(group_count).fit(values).score(values)
        bic_scores[group_count] = penalty - 2 * len(values) * mean_log_likelihood
        best_count = min(bic_scores, key=bic_scores.get)
    return best_count


def benchmark_automatic_selection(_directory):
    for is_overlapping, label in OVERLAP_LABELS.items():
        values = generate_shares(100_000, 12, 5, is_overlapping)
        time_s, result = measure_analysis_time(values, Settings())
        baseline_s, baseline_count = measure_min_time(partial(select_baseline_group_count, values))
        group_count = result.model.group_count
        title = f"Automatic K, 100,000 × 12, {label}"
        comment = f"({group_count} and {baseline_count} groups)"
        is_valid = group_count in (baseline_count, 5)
        yield Measurement(title, time_s, baseline_s, 10, comment, is_valid)


def measure_em_step_time(values):
    settings = Settings(method="dirichlet", group_count=5, n_starts=1, max_iter=3)
    result = run_analysis(create_table(values), settings)
    blocks = result.model.space.encode(result.dataset.values)
    stack = result.model.components.to_stack()
    time_s, _ = measure_engine_time(
        lambda: stack.run_m_step(evaluate_mixture(stack, blocks).statistics)
    )
    return time_s


def benchmark_unobserved_values(_directory):
    values = generate_shares(10**6, 12, 5, is_overlapping=True)
    time_s = measure_em_step_time(add_unobserved_values(values))
    title = "A pass with 20% zeros and 5% blanks, beside a complete one"
    yield Measurement(title, time_s, measure_em_step_time(values), 1 / 3)


def benchmark_twins(directory):
    """Yield nothing unless R and its DirichletMultinomial package are installed."""
    path = directory / "twins.csv"
    command = ["Rscript", "-e", TWINS_R_SCRIPT.strip().replace("\n", "; "), path]
    process = shutil.which("Rscript") and subprocess.run(command, capture_output=True, text=True)
    if process and not process.returncode:
        baseline_s, baseline_score = map(float, process.stdout.split()[-2:])
        table, settings = read_table(path), Settings(method="counts", max_group_count=7, n_starts=1)
        time_s, result = measure_engine_time(lambda: run_analysis(table, settings))
        comment = f"(Laplace {result.fit.score:.0f} and {baseline_score:.0f})"
        is_valid = result.fit.score < baseline_score + 1
        yield Measurement("Twins, K = 1 to 7, beside R", time_s, baseline_s, 100, comment, is_valid)


def generate_gaussian_clusters(row_count, is_overlapping):
    rng = np.random.default_rng(SEED)
    centers = rng.normal(size=(5, 12))
    transforms = np.eye(12) + 0.15 * rng.normal(size=(5, 12, 12))
    separation = 0.7 if is_overlapping else 3
    clusters = [
        separation * center + rng.normal(size=(row_count // 5, 12)) @ transform
        for center, transform in zip(centers, transforms, strict=True)
    ]
    return rng.permutation(np.vstack(clusters))


def benchmark_gaussian(_directory):
    settings = Settings(
        data_kind="measurements", method="gaussian", covariance="full", group_count=5, n_starts=1
    )
    for row_count, is_overlapping in product((100_000, 10**6), OVERLAP_LABELS):
        values = generate_gaussian_clusters(row_count, is_overlapping)
        estimator = GaussianMixture(5, tol=1e-6, max_iter=1000, random_state=0)
        title = f"Gaussian mixture, {row_count:,} × 12, {OVERLAP_LABELS[is_overlapping]}"
        yield measure_mixture_fit(title, values, settings, estimator, 5)


def compare_distortions(distortion, baseline_distortion):
    """Return the `is_valid` and `comment` fields of a Measurement."""
    return {
        "is_valid": distortion < baseline_distortion * (1 + 1e-5),
        "comment": f"(distortion {distortion / baseline_distortion - 1:+.0e})",
    }


def measure_quantization(directory, width_px=4000, height_px=3000):
    rng = np.random.default_rng(SEED)
    thumbnail = Image.fromarray(rng.integers(0, 256, (9, 12, 3), np.uint8))
    noise = rng.normal(0, 5, (height_px, width_px, 3))
    pixels = np.asarray(thumbnail.resize((width_px, height_px))) + noise
    pixels = pixels.clip(0, 255).astype(np.uint8)
    Image.fromarray(pixels).save(directory / "photo.png", compress_level=1)
    image, points = load_image(directory / "photo.png"), pixels.reshape(-1, 3).astype(np.float32)
    time_s, palettes = measure_engine_time(lambda: list(image.iter_palettes(16, 0)))
    estimator = KMeans(16, n_init=1, random_state=0)
    baseline_s, _ = measure_min_time(partial(estimator.fit, points))
    residuals = points - estimator.cluster_centers_.round()[estimator.labels_]
    baseline_distortion = np.square(residuals).sum(dtype=float)
    validity_fields = compare_distortions(palettes[-1].distortion, baseline_distortion)
    title = "k-means, a 12-megapixel picture, beside one start"
    return Measurement(title, time_s, baseline_s, 2, **validity_fields)


def benchmark_kmeans(directory):
    settings = Settings(data_kind="measurements", method="kmeans", group_count=5, n_starts=10)
    for is_overlapping, label in OVERLAP_LABELS.items():
        values = generate_gaussian_clusters(10**6, is_overlapping)
        time_s, result = measure_analysis_time(values, settings)
        estimator = KMeans(5, n_init=10, random_state=0)
        baseline_s, _ = measure_min_time(partial(estimator.fit, values))
        validity_fields = compare_distortions(result.fit.final_objective, estimator.inertia_)
        title = f"k-means, 10 starts, 1,000,000 × 12, {label}"
        yield Measurement(title, time_s, baseline_s, 2, **validity_fields)
    yield measure_quantization(directory)
