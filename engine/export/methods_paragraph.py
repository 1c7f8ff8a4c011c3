"""A description of the analysis, for the methods section of a paper."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.clustering.registry import METHODS
from engine.core.option_names import get_settings_by_name
from engine.core.references import SHARED_REFERENCES, Reference, find_cited_references
from engine.core.sample_weights import CAP_FACTOR
from engine.core.settings import Settings
from engine.core.translation import N_, _, format_list, join_sentences, ngettext
from engine.evaluation.stability import Stability
from engine.export.evaluation_description import describe_fit_check, describe_resampling
from engine.export.selection_description import describe_selection
from engine.models.grouping import Grouping
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.pipeline.description import describe_transform
from engine.selection.goodness_of_fit import GoodnessOfFit
from engine.selection.result import Result
from engine.summaries.part_names import strip_common_prefix
from engine.summaries.profiled_columns import redact_pipeline

DATA_KIND_SENTENCES = {
    "shares": N_("Each row was divided by its total to give shares."),
    "counts": N_("Each row was taken as counts, so that a larger total is stronger evidence."),
    "measurements": N_("The values were taken as plain measurements, in their own units."),
    "standardised": N_("Each column was taken as a measurement, and scaled to unit variance."),
}
# The settings that the sentences describe; any other is listed if it differs from its default.
DESCRIBED_SETTINGS = {"parts", "kind", "blanks", "whole", "standardise", "method", "groups", "seed"}
DESCRIBED_SETTINGS |= {"covariance", "distance", "linkage", "classes"}
# With more parts, only their count is reported.
MAX_LISTED_PARTS = 15


@dataclass(frozen=True)
class MethodsText:
    paragraphs: tuple[str, ...]  # the data, the model, and its selection and checks
    references: tuple[Reference, ...]  # the works that `paragraphs` cite


def create_methods_text(
    result: Result,
    fit_check: GoodnessOfFit | None = None,
    stabilities: Sequence[Stability] = (),
    assigned_grouping: Grouping | None = None,
) -> MethodsText:
    """Describe `result`. The other arguments are what the export contains beside it."""
    spec = METHODS[result.model.method]
    data_sentences = [*_describe_data(result), *_describe_irregular_values(result.dataset)]
    if assigned_grouping is not None:
        template = _(
            "After the fit, the rows of “{file}” were assigned to its groups, without refitting."
        )
        data_sentences.append(template.format(file=assigned_grouping.table.name))
    model_sentences = [
        _("Partwise’s “{method}” method was used.").format(method=_(spec.label)),
        spec.describe_fit(result.fit, result.dataset, result.settings),
        *_describe_weights(result),
    ]
    selection_sentences = [
        *describe_selection(result),
        *describe_fit_check(result, fit_check),
        *describe_resampling(result, stabilities),
        *_describe_settings(result.settings),
    ]
    paragraphs = tuple(map(join_sentences, (data_sentences, model_sentences, selection_sentences)))
    # The first paragraph is skipped, since a file or column name could match a citation.
    cited_text = "\n".join(paragraphs[1:])
    references = find_cited_references(cited_text, (*SHARED_REFERENCES, *spec.references))
    return MethodsText(paragraphs, tuple(references))


def _describe_data(result: Result) -> Iterator[str]:
    dataset, settings, parts = result.dataset, result.settings, result.model.parts
    is_listed = len(parts) <= MAX_LISTED_PARTS
    columns_template = _("{count} columns ({names})") if is_listed else _("{count:,} columns")
    yield _(
        "Groups were sought among {rows:,} rows of “{file}” with Partwise {version}, using {parts}."
    ).format(
        rows=len(dataset.valid_rows),
        file=result.table.name,
        version=result.version,
        parts=columns_template.format(
            count=len(parts), names=format_list(strip_common_prefix(parts).values())
        ),
    )
    yield from map(describe_transform, redact_pipeline(result.grouping))
    if pipeline_count := sum(len(each.row_indices) for each in result.table.excluded_rows):
        yield ngettext(
            "These steps left out {count:,} row.",
            "These steps left out {count:,} rows.",
            pipeline_count,
        ).format(count=pipeline_count)
    if excluded_count := result.grouping.excluded_count - pipeline_count:
        yield ngettext(
            "{count:,} more row could not be used.",
            "{count:,} more rows could not be used.",
            excluded_count,
        ).format(count=excluded_count)
    if result.grouping.is_measurements:
        yield _(DATA_KIND_SENTENCES["standardised" if settings.standardize else "measurements"])
    else:
        if settings.composition_total is not None:
            template = _("“{part}” is what the other parts lack of {whole:g}.")
            yield template.format(part=dataset.selected_parts[-1], whole=settings.composition_total)
        uses_counts = METHODS[result.model.method].uses_counts
        yield _(DATA_KIND_SENTENCES["counts" if uses_counts else "shares"])
    if constant_count := len(dataset.selected_parts) - len(parts):
        yield ngettext(
            "{count:,} constant column was left out of the fit.",
            "{count:,} constant columns were left out of the fit.",
            constant_count,
        ).format(count=constant_count)


def _describe_weights(result: Result) -> Iterator[str]:
    if not result.grouping.is_weighted:
        yield _("Rows were not weighted.")
        return
    yield _(
        "Each row counted in proportion to its weight, in the fit and in every share, mean and "
        "interval. The effective sample size was {size:,.0f} (Kish 1965), and took the place of "
        "the number of rows in likelihoods and tests."
    ).format(size=result.grouping.effective_size)
    if any(diagnostic.code == "weights-capped" for diagnostic in result.dataset.diagnostics):
        yield _(
            "In the fit alone, weights were capped at {factor} times the fifth largest."
        ).format(factor=CAP_FACTOR)


def _describe_irregular_values(dataset: Dataset) -> Iterator[str]:
    """Yield the counts of missing values, zeros and duplicates, where `dataset` has any."""
    if dataset.is_missing_zero:
        yield _("Blank cells were read as zero.")
    elif missing_count := int(np.isnan(dataset.values).sum()):
        yield ngettext(
            "{count:,} blank cell was treated as unknown.",
            "{count:,} blank cells were treated as unknown.",
            missing_count,
        ).format(count=missing_count)
    if not np.isnan(dataset.detection_limits).all():
        yield _("Values marked as below a detection limit were read as zero.")
    if not dataset.is_measurements and (zero_count := int((dataset.values == 0).sum())):
        yield _("Zeros made up {count:,} of the {total:,} values.").format(
            count=zero_count, total=dataset.values.size
        )
    if dropped_count := len(dataset.values) - len(dataset.training_rows):
        yield ngettext(
            "{count:,} duplicate row was given a group, but was left out of the fit.",
            "{count:,} duplicate rows were given groups, but were left out of the fit.",
            dropped_count,
        ).format(count=dropped_count)
    elif duplicate_count := int((~dataset.is_distinct).sum()):
        yield ngettext(
            "{count:,} row repeated another, and counted in full.",
            "{count:,} rows repeated others, and counted in full.",
            duplicate_count,
        ).format(count=duplicate_count)


def _describe_settings(settings: Settings) -> Iterator[str]:
    yield _("The random seed was {seed}.").format(seed=settings.seed)
    defaults = get_settings_by_name(Settings())
    changed_settings = [
        f"{name} = {value}"
        for name, value in get_settings_by_name(settings).items()
        if name not in DESCRIBED_SETTINGS and value != defaults[name]
    ]
    if changed_settings:
        template = _("Other settings were the defaults, except: {list}.")
        yield template.format(list=format_list(changed_settings))
    else:
        yield _("Other settings were the defaults.")
