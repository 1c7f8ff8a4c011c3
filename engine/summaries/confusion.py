"""How well known classes were recognized in cross-validation, by group number."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.translation import _
from engine.models.discriminant import DiscriminantMixture
from engine.models.model import Model


@dataclass(frozen=True, eq=False)
class Confusion:
    # G × (1 + G): the labeled rows of each group that were given no group, or each group.
    counts: IntArray

    @property
    def correct_counts(self) -> IntArray:
        return self.counts[:, 1:].diagonal()

    @property
    def row_counts(self) -> IntArray:
        return self.counts.sum(axis=1)

    @property
    def accuracies(self) -> FloatArray:
        return self.correct_counts / self.row_counts

    @property
    def accuracy(self) -> float:
        return float(self.correct_counts.sum() / self.counts.sum())

    def describe_accuracy(self) -> str:
        return _(
            "Each labelled row was classified by a model that had not seen it (cross-validation). "
            "{correct:,} of {total:,} ({accuracy:.0%}) were given their own class."
        ).format(correct=self.correct_counts.sum(), total=self.counts.sum(), accuracy=self.accuracy)


def get_confusion(model: Model) -> Confusion | None:
    """Return None unless `model` learned known classes. Merged classes are counted together."""
    if not isinstance(mixture := model.components, DiscriminantMixture):
        return None
    indicators = np.eye(model.group_count + 1, dtype=np.intp)[
        mixture.get_class_groups(model.component_groups)
    ]
    return Confusion(indicators[1:, 1:].T @ mixture.confusion @ indicators)
