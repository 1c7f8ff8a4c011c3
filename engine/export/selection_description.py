"""The part of the methods text on how the model and the number of groups were selected."""

import math
from collections.abc import Iterator
from dataclasses import replace

from engine.clustering import box_cox_fitter
from engine.clustering.events import Criterion
from engine.clustering.method_spec import MethodSpec
from engine.clustering.methods import box_cox
from engine.clustering.mixture_fitter import SHORT_RUN, UNSUPPORTED_GROUP
from engine.clustering.mixture_initializer import SMALL_DATASET_N_STARTS
from engine.clustering.mixture_spec import MixtureSpec
from engine.clustering.multi_start import DEFAULT_N_STARTS, get_start_count
from engine.clustering.registry import METHODS
from engine.clustering.samples import MIN_COMPONENT_ROWS, SMALL_DATASET_ROWS
from engine.core.diagnostics import Diagnostic, create_diagnostic
from engine.core.translation import N_, _, format_list
from engine.models.dirichlet import DirichletMixture
from engine.models.model import NO_GROUP
from engine.selection import alternatives, automatic, dirichlet_adequacy
from engine.selection.result import Result
from engine.selection.search import should_compare_models
from engine.selection.suitability import get_default_method
from engine.selection.sweep import MAYBE_ONE_GROUP, NO_GAP, SELECTION_RULES
from engine.summaries.criteria import CRITERIA

# Their automatic selection compared the Dirichlet mixture with a Student's t mixture.
STUDENT_T_VERSIONS = ("0.1.0",)
# Diagnostics whose messages are statements of method, and so are quoted as they are.
SAMPLING_CODES = ("fitted-on-sample", "tree-from-sample")
QUOTED_CODES = ("counts-as-shares", "coarse-rows", "groups-from-sample", *SAMPLING_CODES)
# By the optional `check` fact of DIRICHLET_REJECTED.
REJECTION_REASONS = {
    "fit": N_("It failed the test of fit."),
    "absence": N_("It failed the condition on absent parts."),
    "correlation": N_("It failed the comparison with the Student’s t mixture."),
    "levels": N_("It divided coarsely recorded rows that showed no valley in their density."),
}


def describe_selection(result: Result) -> Iterator[str]:
    if not result.is_supervised:
        yield from _describe_model_selection(result)
        yield from _describe_group_count(result)
    yield from _describe_starts(result)
    yield from _describe_sampling(result)
    yield from _describe_displayed_fit(result)


def has_compared_models(result: Result) -> bool:
    """Return whether `select_composition_model` ran to its end, and so tested a model's fit."""
    return (
        should_compare_models(result.dataset, result.settings)
        and result.version not in STUDENT_T_VERSIONS
        and not _was_comparison_stopped(result)
    )


def _find_diagnostic(result: Result, code: str) -> Diagnostic | None:
    return next((item for item in result.search.diagnostics if item.code == code), None)


def _get_selected_spec(result: Result) -> MethodSpec:
    return METHODS[result.search.selected.model.method]


def _was_comparison_stopped(result: Result) -> bool:
    is_rejected = _find_diagnostic(result, automatic.DIRICHLET_REJECTED.code)
    return _get_selected_spec(result) is box_cox.SPEC and not is_rejected


def _describe_model_selection(result: Result) -> Iterator[str]:
    if result.settings.method != "auto":
        yield _("The method was chosen by the user.")
    elif _find_diagnostic(result, "correlated-parts"):
        yield _(
            "The Dirichlet mixture was tried first, and was rejected because it scored worse than "
            "this model or failed a test of fit."
        )
    elif _was_comparison_stopped(result):
        yield _("The search was stopped before the models had been compared.")
    elif has_compared_models(result):
        yield from _describe_model_comparison(result)
    else:
        yield _("The method was chosen automatically, as the default for this kind of data.")
        has_student_t_rival = isinstance(result.model.components, DirichletMixture)
        is_earlier_release = result.version in STUDENT_T_VERSIONS
        if has_student_t_rival and is_earlier_release and result.settings.is_fully_automatic:
            yield _("That release’s other model, a Student’s t mixture, did not replace it.")


def _describe_model_comparison(result: Result) -> Iterator[str]:
    """Yield the checks of `sweep_if_adequate` that apply to the dataset, and their outcome."""
    dataset, spec = result.dataset, get_default_method(result.dataset)
    zero_fraction = (dataset.values == 0).mean()
    conditions = [_("it passed the test of fit")]
    if not spec.uses_counts and zero_fraction:
        template = _(
            "no part with a mean share over {share:.0%} where present was absent from {rows} or "
            "more rows"
        )
        max_share = dirichlet_adequacy.MAX_IGNORABLE_SHARE
        conditions.append(template.format(share=max_share, rows=MIN_COMPONENT_ROWS))
    if not spec.uses_counts and dirichlet_adequacy.is_narrow_enough_for_correlation_check(dataset):
        conditions.append(_("no Student’s t mixture of fewer groups on log-ratios had a lower BIC"))
    yield _(
        "The model was chosen automatically. The {model} was to be preferred to the {fallback} "
        "provided that {conditions}."
    ).format(
        model=_(spec.label),
        fallback=_(box_cox.SPEC.label),
        conditions=_(", and that ").join(conditions),
    )
    if spec.uses_counts and zero_fraction > dirichlet_adequacy.SPARSE_ZERO_FRACTION:
        yield _(
            "As over {fraction:.0%} of the counts were zero, the test was waived unless the "
            "{fallback} found a deep gap between groups."
        ).format(fraction=dirichlet_adequacy.SPARSE_ZERO_FRACTION, fallback=_(box_cox.SPEC.label))
    if rejection := _find_diagnostic(result, automatic.DIRICHLET_REJECTED.code):
        yield _("By this rule, the {model} was rejected.").format(model=_(spec.label))
        if reason := REJECTION_REASONS.get(str(rejection.facts.get("check"))):
            yield _(reason)
    else:
        yield _("By this rule, the {model} was kept.").format(model=_(spec.label))


def _format_criterion(criterion: Criterion) -> str:
    if criterion == "bic":
        return _("the Bayesian information criterion (BIC; Schwarz 1978)")
    if criterion == "evidence":
        return _("a variational lower bound on the marginal likelihood")
    return _(CRITERIA[criterion].name)


def _describe_group_count(result: Result) -> Iterator[str]:
    search, settings = result.search, result.settings
    if search.criterion == "separation":
        is_student_t = _find_diagnostic(result, "correlated-parts")
        criterion = "evidence" if is_student_t else _get_selected_spec(result).criterion
        yield _(
            "The number of components, at most {most}, was chosen by {criterion}. Components were "
            "then merged in pairs, by their overlap and the density between them."
        ).format(most=settings.max_group_count, criterion=_format_criterion(criterion))
    if settings.group_count is not None:
        yield _("The number of groups was set to {groups}.").format(groups=settings.group_count)
        return
    max_count = max(candidate.group_count for candidate in search.candidates)
    yield _("Numbers of groups from 1 to {most} were compared by {criterion}.").format(
        most=max_count, criterion=_format_criterion(search.criterion)
    )
    rule = SELECTION_RULES.get(search.criterion)
    is_range_partial = max_count < settings.max_group_count and result.fit.converged
    if rule and math.isfinite(rule.n_iter_no_change) and is_range_partial:
        losses = {
            c.group_count: rule.sign * c.score for c in search.candidates if c.score is not None
        }
        yield _("The search ended after {count} numbers in a row without improvement.").format(
            count=max_count - min(losses, key=losses.__getitem__)
        )
    if counts := [str(other.group_count) for other in search.candidates if not other.steps]:
        template = _("These numbers were ruled out, as a group had too few rows: {counts}.")
        yield template.format(counts=format_list(counts))
    if search.criterion == "modularity" and max_count > 1:
        is_coarse = _find_diagnostic(result, box_cox_fitter.COARSE_ROWS.code) is not None
        yield _(
            "One group was preferred if the density between groups stayed over {shallow:.0%} of "
            "their peaks, or over {deep:.0%} while BIC on log-ratios favoured one group by more "
            "than {evidence:,} divided by the number of rows."
        ).format(
            deep=box_cox_fitter.DEEP_VALLEY_RATIO,
            shallow=box_cox_fitter.get_continuum_ratio(is_coarse),
            evidence=box_cox_fitter.ONE_GROUP_EVIDENCE,
        )
    if _find_diagnostic(result, NO_GAP.code):
        yield _("No clear gap was found, so one group was selected.")
    else:
        yield _("The best was {groups}.").format(groups=search.selected.group_count)
    if _find_diagnostic(result, MAYBE_ONE_GROUP.code):
        yield _("One group could not be ruled out.")
    if search.close_group_counts:
        counts_text = format_list(map(str, search.close_group_counts))
        yield _("These numbers scored almost as well: {counts}.").format(counts=counts_text)


def _describe_starts(result: Result) -> Iterator[str]:
    spec, settings = METHODS[result.model.method], result.settings
    # An alternative has no starts of its own, and the Student's t mixture's count was not saved.
    is_count_unknown = result.alternative_number or _find_diagnostic(result, "correlated-parts")
    max_count = max(candidate.group_count for candidate in result.search.candidates)
    if "starts" not in spec.options or is_count_unknown or max_count == 1:
        return
    if has_compared_models(result):
        settings = replace(settings, n_starts=settings.n_starts or automatic.N_STARTS)
    is_small = len(result.dataset.training_rows) < SMALL_DATASET_ROWS
    is_small_mixture = is_small and isinstance(spec, MixtureSpec)
    default_count = SMALL_DATASET_N_STARTS if is_small_mixture else DEFAULT_N_STARTS
    if (n_starts := get_start_count(settings, max_count, default_count)) == 1:
        yield _("Each fit had one start.")
    elif settings.init_method == "random":
        yield _("Each fit was the best of {count} starts from random rows.").format(count=n_starts)
    else:
        yield _("Each fit was the best of {count} starts, with k-means++ seeding.").format(
            count=n_starts
        )
    if isinstance(spec, MixtureSpec) and settings.group_count is None and n_starts // 3:
        yield _("About a third of the starts instead extended the fit with one component fewer.")
    if n_starts > 1 and has_compared_models(result):
        template = _("The starts were compared after at most {count} iterations.")
        yield template.format(count=min(SHORT_RUN.max_iter, settings.max_iter))


def _describe_sampling(result: Result) -> Iterator[str]:
    search, steps, row_count = result.search, result.fit.steps, len(result.dataset.training_rows)
    yield from (str(item) for item in search.diagnostics if item.code in QUOTED_CODES)
    if any(_find_diagnostic(result, code) for code in SAMPLING_CODES):
        return
    # The selected candidate has been continued on all rows, so only the others show the sample.
    last_steps = [other.steps[-1] for other in search.candidates if other.steps]
    scoring_size = min(step.sample_size for step in last_steps)
    is_count_selected = result.settings.group_count is None
    if is_count_selected and scoring_size < row_count and search.criterion != "silhouette":
        yield str(create_diagnostic("groups-from-sample", rows=scoring_size))
    if steps[-1].sample_size < row_count:
        template = _("The reported fit used a sample of {rows:,} rows, and then placed every row.")
        yield template.format(rows=steps[-1].sample_size)
    elif steps[0].sample_size < row_count:
        template = _("The reported fit began on a sample of {rows:,} rows, and ended on all rows.")
        yield template.format(rows=steps[0].sample_size)


def _describe_displayed_fit(result: Result) -> Iterator[str]:
    """Yield how the displayed fit differs from the selected one, and its failed checks."""
    source, model = result.search.selected, result.model
    if number := result.alternative_number:
        source = result.search.alternatives[number - 1]
        yield _(
            "The result reported here is not that one, but alternative {number}, which the user "
            "chose: the {model} with {groups} groups."
        ).format(number=number, model=_(METHODS[model.method].label), groups=source.group_count)
        if METHODS[model.method].uses_counts:
            template = _("It was started from the best split of the {model}.")
            yield template.format(model=_(box_cox.SPEC.label))
        else:
            yield _(
                "Alternatives were the best-scoring fits whose adjusted Rand index with the "
                "selected groups, and with each other, was under {agreement:g}."
            ).format(agreement=alternatives.MAX_AGREEMENT)
    if model.group_count != source.group_count:
        template = _("The user then changed the number of groups to {groups}.")
        yield template.format(groups=model.group_count)
    n_components = len(model.component_groups) - model.component_groups.count(NO_GROUP)
    if n_components > model.group_count:
        yield _("The groups were made by merging {count} components.").format(count=n_components)
    if result.is_derived_from(result.search.selected):
        if _find_diagnostic(result, UNSUPPORTED_GROUP.code):
            yield _("At least one group had too few distinct rows to be reliable.")
        if _find_diagnostic(result, "weak-groups"):
            yield _("By their mean silhouette, the groups were only weakly separated.")
    if not result.fit.converged:
        yield _("The fit ended before it had converged.")
