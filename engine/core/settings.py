"""Every option that affects a result. The GUI and the command line share the defaults."""

from dataclasses import dataclass
from typing import Literal

DataKind = Literal["auto", "shares", "amounts", "counts", "measurements"]
MissingValuePolicy = Literal["auto", "unknown", "zero"]
InitMethod = Literal["spread", "kmeans", "random", "textbook"]
EMUpdate = Literal["fast", "textbook"]
ConvergenceCriterion = Literal["gain", "parameters"]
CovarianceType = Literal["auto", "full", "shared", "diagonal", "spherical", "fixed"]
DistanceMetric = Literal["auto", "aitchison", "euclidean", "manhattan", "cosine"]
KMeansAlgorithm = Literal["auto", "lloyd", "bounds", "online"]
Linkage = Literal["ward", "single", "complete", "average", "centroid"]


@dataclass(frozen=True)
class Settings:
    """Analysis options. None and "auto" request automatic selection."""

    parts: tuple[str, ...] | None = None
    data_kind: DataKind = "auto"
    missing_values: MissingValuePolicy = "auto"
    composition_total: float | None = None  # adds a remainder part: this total minus the row sum
    standardize: bool = False  # measurements only

    method: str = "auto"  # or the name of a registered MethodSpec
    class_column: str | None = None  # the known classes, which a supervised method learns
    group_count: int | None = None
    max_group_count: int = 15
    seed: int = 0

    n_starts: int | None = None
    init_method: InitMethod = "spread"
    em_update: EMUpdate = "fast"
    convergence_criterion: ConvergenceCriterion = "gain"
    tolerance: float | None = None
    max_iter: int = 5000

    covariance: CovarianceType = "auto"
    variance: float = 1.0  # of the "fixed" covariance
    has_equal_weights: bool = False  # with the "fixed" covariance, estimate only the means

    distance: DistanceMetric = "auto"
    algorithm: KMeansAlgorithm = "auto"
    linkage: Linkage = "ward"

    @property
    def candidate_group_counts(self) -> range:
        return range(self.group_count or 1, (self.group_count or self.max_group_count) + 1)

    @property
    def is_fully_automatic(self) -> bool:
        """Whether both `method` and `group_count` are selected automatically."""
        return self.method == "auto" and self.group_count is None
