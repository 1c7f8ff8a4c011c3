"""A mixture family that is not built in, defined in one module to test method registration.

Each component is a Laplace distribution with a fixed scale and a learned location, in log-ratio
coordinates. Its M-step takes the weighted mean, which is consistent for a symmetric density.
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.clustering.mixture_setup import MixtureSetup
from engine.clustering.mixture_spec import MIXTURE_FIELDS, MixtureSpec
from engine.core.record_types import Field, RecordType, expect_floats
from engine.models.censored_log_ratios import COORDINATE_TYPES
from engine.models.coordinates import fit_coordinates
from engine.models.mixture import Mixture, normalize_counts

SCALE = 0.5


@dataclass(frozen=True, eq=False)
class LaplaceMixture(Mixture):
    locations: np.ndarray  # … × K × d

    component_fields = ("locations",)

    def run_e_step(self, block):
        distances = np.abs(self.locations[..., None] - block.points).sum(axis=-2)
        log_density = -distances / SCALE - len(block.points) * np.log(2 * SCALE)

        def accumulate_statistics(responsibilities):
            return [responsibilities.sum(axis=-1), responsibilities @ block.points.T]

        return log_density + np.log(self.weights)[..., None], accumulate_statistics

    def run_m_step(self, statistics, use_plain_em=False):
        counts, weighted_sums = statistics
        locations = weighted_sums / np.maximum(counts, 1e-9)[..., None]
        return replace(self, weights=normalize_counts(counts), locations=locations)

    def compute_log_prior(self):
        return np.zeros(self.weights.shape[:-1])

    def to_unconstrained(self):
        return [self.locations]

    def with_unconstrained(self, weights, *parameters):
        return replace(self, weights=weights, locations=parameters[0])

    def count_component_parameters(self):
        return self.locations.size

    def get_noise_parameters(self):
        raise AssertionError("the setup allows no noise component")

    def compute_centers(self):
        return self.locations

    def get_printed_parameters(self):
        return {"location": self.locations}

    def sample_component(self, rng, component, n_samples):
        return rng.laplace(self.locations[component], SCALE, (n_samples, self.locations.shape[-1]))


def create_setup(dataset, settings):
    space = fit_coordinates(dataset, settings)
    template = LaplaceMixture(np.ones(1), False, np.zeros((1, len(space.axes))))
    return MixtureSetup(
        SPEC.name,
        space,
        (template,),
        compute_seeding_points=space.compute_points,
        allows_noise_component=False,
    )


SPEC = MixtureSpec(
    name="laplace",
    label="Laplace mixture",
    create_setup=create_setup,
    describe_fit=lambda _model, _dataset, _settings: "A Laplace mixture was fitted.",
    space_types=COORDINATE_TYPES,
    components_record=RecordType(
        "laplace_mixture",
        LaplaceMixture,
        *MIXTURE_FIELDS,
        Field("locations", "locations", expect_floats("components", "axes")),
    ),
)
