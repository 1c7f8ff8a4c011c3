"""SQUAREM and Anderson acceleration of EM. Iterates and steps are starts × P arrays."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray

# Older steps were taken too far from the optimum to be informative.
HISTORY_LENGTH = 10
# The penalty doubles with a difference's age, which resolves collinearity in favor of the newest.
RIDGE_PENALTIES = np.diag(1e-4 * 2.0 ** np.arange(HISTORY_LENGTH))


def compute_regularized_squared_norms(vectors: FloatArray) -> FloatArray:
    return np.vecdot(vectors, vectors) + 1e-200


def compute_squarem_step(
    first_step: FloatArray, second_step: FloatArray, max_step_length: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the SQUAREM displacement and each start's step length (Varadhan and Roland 2008)."""
    step_difference = second_step - first_step
    first_norms = compute_regularized_squared_norms(first_step)
    difference_norms = compute_regularized_squared_norms(step_difference)
    norm_ratio = np.sqrt(first_norms / difference_norms)
    step_length = np.maximum(np.minimum(norm_ratio, max_step_length), 1)
    displacement = step_length[:, None] * (2 * first_step + step_length[:, None] * step_difference)
    return displacement, step_length


@dataclass(frozen=True, eq=False)
class AndersonHistory:
    """Differences between the successive iterates of one start, the newest first.

    The residual is EM's step. Near an optimum it is linear in the parameters, so the differences
    locate its root (Anderson 1965). They change little with more rows, so a history from a sample
    stays valid on the full dataset.
    """

    residual_differences: FloatArray  # pairs of iterates × P, each row of unit norm
    update_differences: FloatArray  # of the M-step results, with the same scaling

    @classmethod
    def from_differences(
        cls,
        displacement: FloatArray,
        residual_difference: FloatArray,
        history: AndersonHistory | None,
    ) -> AndersonHistory:
        scale = 1 / np.sqrt(compute_regularized_squared_norms(residual_difference))
        residuals = scale * residual_difference
        updates = scale * (displacement + residual_difference)
        if history:
            recent_steps = slice(HISTORY_LENGTH - 1)
            residuals = np.concatenate([residuals, history.residual_differences[recent_steps]])
            updates = np.concatenate([updates, history.update_differences[recent_steps]])
        return cls(residuals, updates)

    def extrapolate_step(self, em_step: FloatArray) -> FloatArray:
        """Return the displacement to the estimated optimum, given `em_step` at the same iterate."""
        differences, n_differences = self.residual_differences, len(self.residual_differences)
        coefficients = np.linalg.solve(
            differences @ differences.T + RIDGE_PENALTIES[:n_differences, :n_differences],
            differences @ em_step[0],
        )
        return em_step - coefficients @ self.update_differences
