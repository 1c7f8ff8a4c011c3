"""The Box–Cox mixture's part of the methods text, and the works that it cites."""

from collections.abc import Iterator

import numpy as np

from engine.clustering import box_cox_fitter, box_cox_sample, neighbor_graph
from engine.clustering.events import Candidate
from engine.clustering.samples import MIN_COMPONENT_ROWS
from engine.core.references import Reference
from engine.core.translation import _, format_list, ngettext
from engine.models import box_cox, tied_gaussian
from engine.models.box_cox import BoxCoxCoordinates
from engine.models.tied_gaussian import TiedGaussianMixture
from engine.preprocessing.dataset import Dataset

REFERENCES = (
    Reference(
        ("Amini, A. A.", "Chen, A.", "Bickel, P. J.", "Levina, E."),
        2013,
        "Pseudo-likelihood methods for community detection in large sparse networks",
        "The Annals of Statistics, 41(4), 2097–2122",
    ),
    Reference(
        ("Box, G. E. P.", "Cox, D. R."),
        1964,
        "An analysis of transformations (with discussion)",
        "Journal of the Royal Statistical Society, Series B, 26, 211–252",
    ),
    Reference(
        ("Damle, A.", "Minden, V.", "Ying, L."),
        2019,
        "Simple, direct and efficient multi-way spectral clustering",
        "Information and Inference, 8(1), 181–203",
    ),
    Reference(
        ("Hennig, C.",),
        2004,
        "Breakdown points for maximum likelihood estimators of location-scale mixtures",
        "The Annals of Statistics, 32, 1313–1340",
    ),
    Reference(
        ("Martín-Fernández, J. A.", "Barceló-Vidal, C.", "Pawlowsky-Glahn, V."),
        2003,
        "Dealing with zeros and missing values in compositional data sets using nonparametric "
        "imputation",
        "Mathematical Geology, 35(3), 253–278",
    ),
    Reference(
        ("Reichardt, J.", "Bornholdt, S."),
        2006,
        "Statistical mechanics of community detection",
        "Physical Review E, 74(1), 016110",
    ),
    Reference(
        ("Tipping, M. E.", "Bishop, C. M."),
        1999,
        "Probabilistic principal component analysis",
        "Journal of the Royal Statistical Society, Series B, 61, 611–622",
    ),
)


def describe_box_cox_fit(fit: Candidate, dataset: Dataset) -> Iterator[str]:
    space, mixture = fit.model.space, fit.model.components
    assert isinstance(space, BoxCoxCoordinates) and isinstance(mixture, TiedGaussianMixture)
    yield ngettext(
        "Its components were Gaussian with one shared covariance matrix, on {count} principal axis "
        "of the {transform}.",
        "Its components were Gaussian with one shared covariance matrix, on {count} principal axes "
        "of the {transform}.",
        len(space.axes),
    ).format(
        count=len(space.axes), transform=format_transform(space.exponent, space.is_standardized)
    )
    yield from describe_unobserved_values(space, dataset)
    has_duplicates = not dataset.is_distinct[dataset.training_rows].all()
    if has_duplicates and dataset.share_space.rounding_steps.any():
        yield _("To compare fits, repeated rows were moved at random within their rounding step.")
    yield from _describe_estimation(fit.steps[0].sample_size, dataset)
    if mixture.has_noise_component:
        yield _(
            "A noise component of constant density (Hennig 2004) then took the outliers: rows "
            "whose Mahalanobis distance to the nearest centre was over about {factor:g} times its "
            "{quantile:.0%} quantile."
        ).format(
            factor=tied_gaussian.OUTLIER_DISTANCE_FACTOR, quantile=tied_gaussian.INLIER_QUANTILE
        )
    if mixture.temperature > 1:
        yield _(
            "Membership probabilities were tempered by dividing their logarithms by "
            "{temperature:.3g}, the value that best predicted the groups of similarly scoring "
            "transforms, by the Brier score."
        ).format(temperature=mixture.temperature)
    elif mixture.n_components > 1:
        yield _("Membership probabilities were not tempered.")


def format_transform(exponent: float, is_standardized: bool) -> str:
    name = _("shares to the power {exponent:g}") if exponent else _("centred log-ratios")
    name = name.format(exponent=exponent)
    return _("standardised {transform}").format(transform=name) if is_standardized else name


def describe_unobserved_values(space: BoxCoxCoordinates, dataset: Dataset) -> Iterator[str]:
    if (dataset.values == 0).any():
        if space.exponent:
            yield _("Zeros were kept as zeros under this transform.")
        yield _(
            "For log-ratios, a zero was replaced by {fraction:g} of its part’s smallest positive "
            "share (after Martín-Fernández et al. 2003)."
        ).format(fraction=box_cox.ZERO_REPLACEMENT_FRACTION)
    if np.isnan(dataset.values).any():
        yield _(
            "Unknown values were imputed from up to {count} principal axes of the square roots of "
            "the shares (after Tipping and Bishop 1999)."
        ).format(count=box_cox.MAX_IMPUTATION_AXES)


def _describe_estimation(sample_size: int, dataset: Dataset) -> Iterator[str]:
    transforms = [format_transform(*geometry) for geometry in box_cox_sample.GEOMETRIES]
    max_neighbors = max(1, sample_size // neighbor_graph.MIN_ROWS_PER_NEIGHBOR)
    yield _(
        "Each row was linked to its {neighbors} nearest neighbours under each of {count} "
        "transforms (Box and Cox 1964): {transforms}. The pooled graph was regularised (Amini et "
        "al. 2013) and partitioned by spectral clustering (Damle et al. 2019)."
    ).format(
        neighbors=min(neighbor_graph.N_NEIGHBORS, max_neighbors),
        count=len(transforms),
        transforms=format_list(transforms),
    )
    if sample_size < len(dataset.training_rows):
        yield _(
            "The graph held {random_rows:,} random rows and {remote_rows} remote ones, so that a "
            "rare group could appear."
        ).format(
            random_rows=sample_size - box_cox_sample.N_REMOTE_ROWS,
            remote_rows=box_cox_sample.N_REMOTE_ROWS,
        )
    yield _(
        "From that partition, expectation–maximisation (Dempster et al. 1977) was run under each "
        "transform and stopped early: at a tolerance of {tolerance:g} in log-likelihood per row, "
        "after {iterations} iterations, or before a group fell below {rows} distinct rows. A prior "
        "added {prior_rows:g} rows per axis, with the data’s variances, to the scatter matrix."
    ).format(
        tolerance=box_cox_fitter.STOPPING_RULE.tolerance,
        iterations=box_cox_fitter.STOPPING_RULE.max_iter,
        rows=MIN_COMPONENT_ROWS,
        prior_rows=tied_gaussian.PRIOR_ROWS_PER_AXIS,
    )
    yield _(
        "Fits were ranked by their modularity on the graph (Reichardt and Bornholdt 2006; "
        "resolution {resolution:g}) plus {weight:g} times their mean silhouette (Rousseeuw 1987) "
        "on the square roots of the shares."
    ).format(resolution=box_cox_sample.RESOLUTION, weight=box_cox_sample.SILHOUETTE_WEIGHT)
