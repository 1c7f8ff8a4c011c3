"""The part of the methods text on the goodness-of-fit test and the resampling."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine import __version__
from engine.clustering.registry import METHODS
from engine.core.translation import _
from engine.evaluation import form_error, intervals, reselection
from engine.evaluation.stability import MIN_FAIR_SCORE, MIN_SOLID_SCORE, Stability
from engine.export.selection_description import has_compared_models
from engine.selection import goodness_of_fit
from engine.selection.goodness_of_fit import GoodnessOfFit
from engine.selection.result import Result


def describe_fit_check(result: Result, fit_check: GoodnessOfFit | None) -> Iterator[str]:
    """Yield the test's definition if the selection or `fit_check` used it, and its outcome."""
    if fit_check or has_compared_models(result):
        yield _(
            "The test of fit compared up to {rows:,} rows with rows simulated from a model, by "
            "their {neighbors} nearest neighbours (after Schilling 1986). A model failed if the "
            "share of neighbours from the same sample exceeded one half by both {errors:g} "
            "standard errors and {effect:g}, or by {gross:g} for the real rows alone."
        ).format(
            rows=goodness_of_fit.TEST_SAMPLE_SIZE,
            neighbors=goodness_of_fit.N_NEIGHBORS,
            errors=goodness_of_fit.CRITICAL_VALUE,
            effect=goodness_of_fit.MIN_EFFECT_SIZE,
            gross=goodness_of_fit.GROSS_MISFIT_EXCESS,
        )
    if fit_check and fit_check.has_passed:
        yield _("The reported model passed this test.")
    elif fit_check:
        yield _("The reported model failed this test, so its probabilities are approximate.")


def describe_resampling(result: Result, stabilities: Sequence[Stability]) -> Iterator[str]:
    """Yield how `stabilities` were computed. A single group has no stability to report."""
    if len(stabilities) < 2:
        return
    yield _(
        "To measure stability, the whole selection, with the user’s choices held fixed, was "
        "repeated on {count} subsamples. Each was drawn without replacement, and had up to "
        "{fraction:.0%} of each group."
    ).format(count=stabilities[0].recovery.subsample_count, fraction=reselection.SUBSAMPLE_FRACTION)
    affordable_size = reselection.MAX_SUBSAMPLE_CELLS // len(result.dataset.parts)
    size_range = reselection.MIN_SUBSAMPLE_SIZE, reselection.MAX_SUBSAMPLE_SIZE
    max_size = int(np.clip(affordable_size, *size_range))
    if reselection.SUBSAMPLE_FRACTION * len(result.dataset.training_rows) > max_size:
        yield _("A subsample was limited to about {rows:,} rows.").format(rows=max_size)
    if result.version != __version__:
        yield _("That selection was the one in Partwise {version}.").format(version=__version__)
    yield _(
        "A group’s score is its mean Jaccard index with its best match (Hennig 2007). It is called "
        "solid from {solid:g} if a density gap separates it from every other group, and doubtful "
        "under {fair:g} or if it seems a slice of one cloud. The 95% intervals come from {count} "
        "bootstrap refits, with the model and the number of groups fixed."
    ).format(solid=MIN_SOLID_SCORE, fair=MIN_FAIR_SCORE, count=intervals.RESAMPLE_COUNT)
    if log_odds_error := METHODS[result.model.method].log_odds_error:
        yield _(
            "To allow for the model’s form, they add the variance from shifting and tilting each "
            "group’s log odds with a standard deviation of {error:g}."
        ).format(error=log_odds_error)
        yield _(
            "They also add the squared change from giving each group its own covariance for "
            "{count} steps of EM."
        ).format(count=form_error.UNTIED_RULE.max_iter)
