"""EM by single E- and M-steps, with the lower bound that both increase (Neal and Hinton 1998)."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import entr, softmax

from engine.core.arrays import FloatArray
from engine.core.blocks import Block
from engine.models.em import evaluate_mixture
from engine.models.mixture import Mixture

# A smaller increase in log-likelihood changes no digit that the tutorial shows.
CONVERGENCE_TOLERANCE = 5e-3


@dataclass(frozen=True, eq=False)
class BayesTerms:
    """The terms of Bayes' rule for one row. Each field has shape K."""

    weights: FloatArray
    densities: FloatArray
    products: FloatArray
    responsibilities: FloatArray


@dataclass(frozen=True, eq=False)
class EMStepState:
    """The state of EM after an E-step or an M-step, or before the first step."""

    block: Block
    mixture: Mixture
    step: Literal["start", "E", "M"] = "start"
    e_step_mixture: Mixture | None = None  # the source of `responsibilities`

    def run_next_step(self) -> Self:
        if self.step == "E":
            return type(self)(self.block, self._run_m_step(), "M", self.e_step_mixture)
        return type(self)(self.block, self.mixture, "E", self.mixture)

    @property
    def responsibilities(self) -> FloatArray:
        """K × N. Uniform until the first E-step."""
        if self.e_step_mixture is None:
            n_components = self.mixture.n_components
            return np.full((n_components, len(self.block.row_indices)), 1 / n_components)
        return self.e_step_mixture.compute_responsibilities(self.block)[0]

    @property
    def scores(self) -> FloatArray:
        """The log-likelihood and its lower bound."""
        return self._compute_scores(self.mixture)

    @property
    def is_converged(self) -> bool:
        if self.step != "E":
            return False
        next_log_likelihood = self._compute_scores(self._run_m_step())[0]
        return next_log_likelihood < self.scores[0] + CONVERGENCE_TOLERANCE

    def compute_bayes_terms(self, row_index: int) -> BayesTerms:
        log_products = self.mixture.run_e_step(self.block)[0][:, row_index]
        weights = self.mixture.weights
        products = np.exp(log_products)
        return BayesTerms(weights, products / weights, products, softmax(log_products))

    def compute_line_scores(self, step_sizes: FloatArray) -> FloatArray:
        """Return `scores` (S × 2) at S `step_sizes` along the M-step, from 0 (start) to 1 (end)."""
        start, end = self.e_step_mixture or self.mixture, self._run_m_step()
        endpoint_parameters = [
            (np.log(mixture.weights), *mixture.to_unconstrained()) for mixture in (start, end)
        ]

        def interpolate_mixture(step_size: float) -> Mixture:
            log_weights, *component_parameters = (
                a + step_size * (b - a) for a, b in zip(*endpoint_parameters, strict=True)
            )
            return start.with_unconstrained(softmax(log_weights), *component_parameters)

        return np.array([self._compute_scores(interpolate_mixture(size)) for size in step_sizes])

    def _run_m_step(self) -> Mixture:
        e_step_mixture = self.e_step_mixture or self.mixture
        return e_step_mixture.run_m_step(evaluate_mixture(e_step_mixture, [self.block]).statistics)

    def _compute_scores(self, mixture: Mixture) -> FloatArray:
        responsibilities = self.responsibilities
        log_products = mixture.run_e_step(self.block)[0]
        lower_bound = (responsibilities * log_products).sum() + entr(responsibilities).sum()
        return np.array([evaluate_mixture(mixture, [self.block]).log_likelihood, lower_bound])
