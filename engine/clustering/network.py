"""A compact classifier of points x, whose logits are linear in x and in |W·x + b|."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.progress import ProgressCallback

# exp() of a lower value is subnormal in single precision, and slow.
MIN_LOGIT = -60.0
# Training ends at this error rate on the real rows.
MAX_REAL_ERROR = 0.003
# The hidden layer. The largest one fits 5,000 leaves in 15 groups that overlap heavily.
MIN_UNITS, MAX_UNITS, ROWS_PER_UNIT, MAX_HIDDEN_WEIGHTS = 16, 256, 8, 24_000
# The schedule of Adam (Kingma and Ba 2015). A round takes up to 30 ms.
BATCH_SIZE, STEPS_PER_ROUND, LEARNING_RATE = 256, 50, 0.02
# More rounds than this on a small table make the boundaries worse for new rows.
UNIFORM_ROUND_RANGE, ROWS_PER_UNIFORM_ROUND = (1, 20), 500
MAX_CORRECTION_ROUNDS = 100


@dataclass(frozen=True, eq=False)
class Network:
    """Inputs are (1 + d) × N, as `create_inputs` returns them."""

    hidden: FloatArray  # H × (1 + d)
    output: FloatArray  # K × H
    linear: FloatArray  # K × (1 + d)

    @classmethod
    def from_linear(cls, linear: FloatArray) -> Self:
        return cls(np.empty((0, linear.shape[1])), np.empty((len(linear), 0)), linear)

    def compute_logits(self, inputs: FloatArray) -> FloatArray:
        activations = self.hidden @ inputs
        return self.output @ np.abs(activations, out=activations) + self.linear @ inputs

    def find_errors(self, inputs: FloatArray, targets: FloatArray) -> BoolArray:
        return self.compute_logits(inputs).argmax(axis=0) != targets.argmax(axis=0)

    def compute_gradients(self, inputs: FloatArray, targets: FloatArray) -> list[FloatArray]:
        """Return the gradient of the summed cross-entropy by each field."""
        activations = self.hidden @ inputs
        units = np.abs(activations)
        errors = apply_softmax(self.output @ units + self.linear @ inputs) - targets
        unit_errors = (self.output.T @ errors) * np.sign(activations)
        return [unit_errors @ inputs.T, errors @ units.T, errors @ inputs.T]

    def with_standardization(self, center: FloatArray, scales: FloatArray | float) -> Network:
        """Return the double-precision network that maps x as `self` maps (x − center) / scales."""

        def convert_weights(weights: FloatArray) -> FloatArray:
            slopes = weights[:, 1:].astype(float) / scales
            return np.column_stack([weights[:, 0] - slopes @ center, slopes])

        hidden, linear = convert_weights(self.hidden), convert_weights(self.linear)
        return Network(hidden, self.output.astype(float), linear)


def create_inputs(points: FloatArray) -> FloatArray:
    """Return (1 + d) × N inputs for N × d `points`. The first input is constant."""
    return np.column_stack([np.ones(len(points)), points]).T


def apply_softmax(logits: FloatArray) -> FloatArray:
    """Convert … × K × N `logits` to probabilities in place."""
    logits -= logits.max(axis=-2, keepdims=True)
    np.exp(logits.clip(MIN_LOGIT, 0, out=logits), out=logits)
    logits /= logits.sum(axis=-2, keepdims=True)
    return logits


def train_network(
    inputs: FloatArray,
    targets: FloatArray,
    initial_linear: FloatArray,
    real_count: int,
    progress: ProgressCallback,
) -> Network:
    """Fit K × N probabilities. The first `real_count` rows are real, and the others synthetic."""
    rng, (input_count, row_count) = np.random.default_rng(0), inputs.shape
    max_units = min(MAX_UNITS, row_count // ROWS_PER_UNIT, MAX_HIDDEN_WEIGHTS // input_count)
    unit_count = max(max_units, MIN_UNITS)
    inputs, targets = (np.asfortranarray(array, np.float32) for array in (inputs, targets))
    hidden = rng.normal(size=(unit_count, input_count)) / np.linalg.norm(inputs, axis=0).mean()
    output = np.zeros((len(targets), unit_count))
    network = Network(*(array.astype(np.float32) for array in (hidden, output, initial_linear)))
    optimizer, priorities = _Adam(network), np.ones(row_count)
    uniform_round_count = int(np.clip(row_count // ROWS_PER_UNIFORM_ROUND, *UNIFORM_ROUND_RANGE))
    total_round_count = uniform_round_count + MAX_CORRECTION_ROUNDS
    for round_index in range(uniform_round_count):
        progress(round_index / total_round_count)
        rate = LEARNING_RATE * (1 - round_index / uniform_round_count)
        optimizer.run_round(inputs, targets, priorities, rate, rng)
    # Then the real rows that are still misclassified are drawn more and more often.
    priorities[real_count:] = real_count / row_count
    for round_index in range(MAX_CORRECTION_ROUNDS):
        errors = network.find_errors(inputs[:, :real_count], targets[:, :real_count])
        if errors.mean() <= MAX_REAL_ERROR:
            break
        progress((uniform_round_count + round_index) / total_round_count)
        priorities[:real_count] += 3 * errors
        rate = LEARNING_RATE * min(0.5, 0.05 + 10 * errors.mean())  # few errors need small steps
        rate *= 1 - round_index / MAX_CORRECTION_ROUNDS
        optimizer.run_round(inputs, targets, priorities, rate, rng)
    return network


class _Adam:
    """Updates the arrays of a network in place."""

    def __init__(self, network: Network) -> None:
        self._network, self._step_count = network, 0
        self._parameters = [network.hidden, network.output, network.linear]
        self._moments = [np.zeros((2, *array.shape), np.float32) for array in self._parameters]

    def run_round(
        self,
        inputs: FloatArray,
        targets: FloatArray,
        priorities: FloatArray,
        rate: float,
        rng: np.random.Generator,
    ) -> None:
        """Take STEPS_PER_ROUND steps on rows that are drawn in proportion to `priorities`."""
        shape = (STEPS_PER_ROUND, BATCH_SIZE)
        for rows in rng.choice(len(priorities), shape, p=priorities / priorities.sum()):
            self._step_count += 1
            step_size = rate * (1 - 0.99**self._step_count) ** 0.5
            gradients = self._network.compute_gradients(inputs[:, rows], targets[:, rows])
            for array, gradient, (mean, square) in zip(
                self._parameters, gradients, self._moments, strict=True
            ):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 + 1e-12 - square)
                array -= step_size * mean / np.sqrt(square)
