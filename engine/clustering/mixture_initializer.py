"""EM initialization: stacks of mixtures, each estimated from an initial partition of the rows."""

import numpy as np

from engine.clustering.mixture_setup import MixtureSetup
from engine.clustering.multi_start import DEFAULT_N_STARTS, get_start_count
from engine.clustering.samples import Sample, SampleCache
from engine.clustering.seeding import (
    add_outlier_component,
    create_initial_partitions,
    remove_repeated_partitions,
    split_components,
)
from engine.core.arrays import FloatArray
from engine.core.blocks import sum_block_weights
from engine.core.sample_weights import apply_weights
from engine.core.settings import Settings
from engine.models.dirichlet import AlphaMixture
from engine.models.em import StoppingRule, fit_mixture, sum_statistics
from engine.models.mixture import Mixture

# Small tables get more starts: with fewer, the number of groups depends on the seed.
SMALL_DATASET_N_STARTS = 20
# The one-component template that every start copies needs only a loose tolerance.
TEMPLATE_STOPPING_RULE = StoppingRule(1e-4, 3)
# The best of several k-means runs seldom has a singleton, and a pseudocount of 1 costs an EM pass.
SINGLE_START_PSEUDOCOUNT = 0.01
# A rare component is initialized from clusters of this many of the worst-fitted rows.
OUTLIER_CLUSTER_SIZES = (10, 30)


class MixtureInitializer:
    """A factory of initial mixtures. `variant` is always an index into `setup.templates`."""

    def __init__(self, setup: MixtureSetup, samples: SampleCache, settings: Settings) -> None:
        self._setup, self._samples, self._settings = setup, samples, settings
        self._fitted_templates: dict[int, Mixture] = {}

    def create_starts(
        self,
        variant: int,
        n_components: int,
        smaller_mixture: Mixture | None,
        rng: np.random.Generator,
    ) -> Mixture:
        """Return a stack of starts. A third of them extend `smaller_mixture`, if it is given."""
        template, init_method = self._setup.templates[variant], self._settings.init_method
        if init_method == "textbook" and isinstance(template, AlphaMixture):
            return template.create_fixed_initialization(n_components, rng).to_stack()
        default_n_starts = SMALL_DATASET_N_STARTS if self._samples.is_small else DEFAULT_N_STARTS
        n_starts = get_start_count(self._settings, n_components, default_n_starts)
        if init_method == "spread" and (n_starts == 1 or self._setup.prefers_kmeans_init):
            init_method = "kmeans"  # a better start, but less diverse when there are several
        samples, n_warm_starts = self._samples, n_starts // 3 if smaller_mixture else 0
        sample = samples.init_sample if n_starts > 1 else samples.get_partition_sample(n_components)
        points, n_new_starts = sample.points, n_starts - n_warm_starts
        stacks = [create_initial_partitions(points, n_components, n_new_starts, rng, init_method)]
        if smaller_mixture and n_warm_starts:
            responsibilities, scores = sample.compute_responsibilities(smaller_mixture)
            responsibilities = responsibilities[: smaller_mixture.n_components]
            cluster_size = OUTLIER_CLUSTER_SIZES[0]
            stacks += [
                split_components(responsibilities, points, n_components, n_warm_starts - 1, rng),
                add_outlier_component(responsibilities, points, scores, cluster_size)[None],
            ]
        pseudocount = SINGLE_START_PSEUDOCOUNT if n_starts == 1 and init_method == "kmeans" else 1
        responsibilities = remove_repeated_partitions(np.concatenate(stacks))
        return self.create_from_responsibilities(variant, responsibilities, sample, pseudocount)

    def create_reseeded_starts(
        self, variant: int, mixture: Mixture, rng: np.random.Generator
    ) -> Mixture:
        """Return starts that keep the supported components, and split them to replace the rest."""
        sample, n_starts = self._samples.init_sample, self._settings.n_starts or DEFAULT_N_STARTS
        is_supported = sample.get_support_mask(mixture)
        responsibilities = sample.compute_responsibilities(mixture)[0][is_supported] + 1e-100
        if len(responsibilities):
            responsibilities = responsibilities / responsibilities.sum(axis=0)
        else:
            responsibilities = np.ones((1, sample.size))
        split_responsibilities = split_components(
            responsibilities, sample.points, mixture.n_components, n_starts, rng
        )
        return self.create_from_responsibilities(variant, split_responsibilities, sample)

    def create_rare_component_starts(
        self, variant: int, mixture: Mixture, sample: Sample
    ) -> list[Mixture]:
        """Return unstacked starts with one more component, at a cluster of outliers in `sample`."""
        responsibilities, outlier_scores = sample.compute_responsibilities(mixture)
        responsibilities = responsibilities[: mixture.n_components]
        extended_responsibilities = [
            add_outlier_component(responsibilities, sample.points, outlier_scores, cluster_size)
            for cluster_size in OUTLIER_CLUSTER_SIZES
        ]
        stack = self.create_from_responsibilities(
            variant, np.array(extended_responsibilities), sample, pseudocount=0
        )
        return [stack[start_index] for start_index in range(len(extended_responsibilities))]

    def create_from_responsibilities(
        self, variant: int, responsibilities: FloatArray, sample: Sample, pseudocount: float = 1
    ) -> Mixture:
        """Return a stack estimated from starts × K × N `responsibilities`.

        Each component also gets `pseudocount` average rows, so that none collapses onto one point.
        """
        n_starts, n_components, _n_samples = responsibilities.shape
        responsibilities = responsibilities + pseudocount / sum_block_weights(sample.blocks)
        responsibilities = apply_weights(responsibilities, sample.weights)
        stack = self._get_template(variant).replicate_component(n_components).to_stack(n_starts)
        statistics = sum_statistics(
            stack.compute_initial_statistics(block, responsibilities[..., block.row_indexer])
            for block in sample.blocks
        )
        return stack.run_m_step(statistics)

    def _get_template(self, variant: int) -> Mixture:
        if self._setup.skips_template_fit:
            return self._setup.templates[variant]
        if variant not in self._fitted_templates:
            template, blocks = self._setup.templates[variant], self._samples.init_sample.blocks
            self._fitted_templates[variant] = fit_mixture(template, blocks, TEMPLATE_STOPPING_RULE)
        return self._fitted_templates[variant]
