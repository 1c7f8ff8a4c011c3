"""User-facing descriptions of the model selection criteria."""

from dataclasses import dataclass

from engine.clustering.events import Criterion
from engine.core.translation import N_


@dataclass(frozen=True)
class CriterionDescription:
    """The untranslated texts for a criterion. Callers translate them for display."""

    name: str  # for use within a sentence
    label: str  # for an axis
    explanation: str
    is_higher_better: bool = False


_PENALIZED_FIT_EXPLANATION = N_(
    "Each number is scored by how poorly it describes the rows, plus a charge for every extra "
    "group, and the lowest score is chosen."
)
CRITERIA: dict[Criterion, CriterionDescription] = {
    "bic": CriterionDescription(
        N_("the Bayesian information criterion"),
        N_("Score (BIC; lower is better)"),
        _PENALIZED_FIT_EXPLANATION,
    ),
    "laplace": CriterionDescription(
        N_("Laplace’s approximation to the evidence"),
        N_("Score (Laplace; lower is better)"),
        _PENALIZED_FIT_EXPLANATION,
    ),
    "evidence": CriterionDescription(
        N_("the evidence for each model"),
        N_("Score (evidence; lower is better)"),
        _PENALIZED_FIT_EXPLANATION,
    ),
    "separation": CriterionDescription(
        N_("how well the groups separate"),
        N_("Separation (higher is better)"),
        N_(
            "The score rises with each split into groups that stand apart, and falls with each "
            "split into groups that run into one another."
        ),
        is_higher_better=True,
    ),
    "modularity": CriterionDescription(
        N_("modularity and silhouette together"),
        N_("Score (higher is better)"),
        N_(
            "Each number is scored by how many rows share a group with the rows most like them, "
            "and by how far apart the groups lie. The highest score is chosen, unless there is "
            "no gap between its groups."
        ),
        is_higher_better=True,
    ),
    "brier": CriterionDescription(
        N_("the cross-validated Brier score"),
        N_("Brier score (lower is better)"),
        N_("There is one group for each class that the labelled rows have."),
    ),
    "silhouette": CriterionDescription(
        N_("the mean silhouette (Rousseeuw 1987)"),
        N_("Silhouette (higher is better)"),
        N_(
            "Each number is scored by how much nearer the rows are to their own group than to the "
            "next, and the highest score is chosen."
        ),
        is_higher_better=True,
    ),
}
