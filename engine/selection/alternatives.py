"""The other groupings that are offered beside the selected one."""

from collections.abc import Sequence

from engine.clustering.agreement import compute_adjusted_rand_index
from engine.clustering.box_cox_fitter import BoxCoxFitter, GeometryFits
from engine.clustering.events import Candidate
from engine.clustering.fitter import Trial

MAX_ALTERNATIVES = 2
# Two groupings are clearly different below this adjusted Rand index. From 0.7 to 0.8, the best of
# the three groupings was equally accurate.
MAX_AGREEMENT = 0.75


def select_alternatives(
    selected: Candidate,
    required: Sequence[Candidate],
    fitter: BoxCoxFitter,
    trials: Sequence[Trial[GeometryFits]],
) -> tuple[Candidate, ...]:
    """Return `required`, then the best-scoring fits of `trials` that differ from all before."""
    values, alternatives = fitter.dataset.take_values(fitter.sample.row_indices), [*required]
    labelings = [candidate.model.predict(values).groups for candidate in (selected, *required)]
    fits = [(fit, trial) for trial in trials for fit in trial.state if fit.labels.any()]
    for fit, trial in sorted(fits, key=lambda pair: -pair[0].score):
        if len(alternatives) == MAX_ALTERNATIVES:
            break
        agreements = (compute_adjusted_rand_index(fit.labels, labels) for labels in labelings)
        if fit.is_supported and all(agreement < MAX_AGREEMENT for agreement in agreements):
            alternatives.append(fitter.create_candidate(fit, trial.state))
            labelings.append(fit.labels)
    return tuple(alternatives)
