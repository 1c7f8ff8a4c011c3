"""One-parameter likelihoods: Bernoulli for coin tosses, and Poisson for counts."""

import numpy as np
from scipy.special import gammaln, xlogy

from engine.core.arrays import FloatArray, IntArray


def compute_bernoulli_likelihood(
    head_count: int, toss_count: int, heads_probability: FloatArray | float
) -> FloatArray:
    """Return the probability of one specific sequence of tosses, for each `heads_probability`."""
    tail_count, tails_probability = toss_count - head_count, 1 - heads_probability
    return np.power(heads_probability, head_count) * np.power(tails_probability, tail_count)


def compute_poisson_pmf(counts: IntArray, rate: FloatArray | float) -> FloatArray:
    """Return the Poisson probability of each of N `counts`, with shape `rate.shape` × N."""
    rates = np.asarray(rate)[..., None]
    return np.exp(xlogy(counts, rates) - rates - gammaln(counts + 1))
