"""The sentences of the methods text that several methods share."""

from collections.abc import Iterator

import numpy as np

from engine.core.translation import _
from engine.models.mixture import Mixture
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.share_space import ShareSpace


def describe_share_space(space: ShareSpace) -> Iterator[str]:
    """Yield the rules for the detection limits and rounding steps, if `space` has any."""
    if len(space.zero_parts):
        yield _(
            "A part’s detection limit was the largest stated in the file; otherwise half its "
            "rounding step, if its values went down to one step; otherwise its smallest positive "
            "share."
        )
    if space.rounding_steps.any():
        yield _("The logarithm of a rounded value was averaged over its rounding interval.")


def describe_marginalization(dataset: Dataset) -> Iterator[str]:
    if np.isnan(dataset.values).any():
        yield _("Unknown values were taken as missing at random, and integrated out.")


def describe_noise_component(mixture: Mixture) -> Iterator[str]:
    if mixture.has_noise_component:
        yield _(
            "One more component, fixed and broad, improved the score and collected the rows that "
            "fit no group."
        )
