"""The profile of each group: summary statistics, a suggested name and a description."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.row_operations import normalize_rows, subsample_rows
from engine.core.translation import _, join_sentences
from engine.models.grouping import Grouping
from engine.preprocessing.units import find_stated_unit, split_unit
from engine.summaries.amounts import convert_concentrations
from engine.summaries.exemplars import find_example_rows
from engine.summaries.part_names import format_part_name
from engine.summaries.traits import Trait, find_traits

# A second trait is included in the name if it has this fraction of the first's prominence.
MIN_SECOND_TRAIT_RATIO = 0.8
# A group is "very" high or low if it is this many times as far from the overall mean as any other.
EXTREME_CONTRAST_RATIO = 1.5
# A group has "almost no" part below this fraction of the part's overall mean share.
ABSENCE_RATIO = 0.1
# Enough rows to estimate each part's standard deviation.
SCALE_SAMPLE_SIZE = 20_000
# A group's name reaches slides, so only a longer part name is elided. A second part is added only
# within this length, unless it is needed to tell two groups apart.
MAX_PART_NAME_LENGTH = 56


@dataclass(frozen=True, eq=False)
class Profile:
    number: int
    row_count: int
    share_of_rows: float  # weighted, like `means`
    means: FloatArray  # shares, or measurements
    contrast: FloatArray  # `means` minus the overall means, in standard deviations
    name: str  # the suggested name
    description: str
    typical_rows: IntArray  # table row indices, nearest to the group's mean first
    borderline_rows: IntArray  # table row indices of low confidence, lowest first


class _Name(NamedTuple):
    text: str
    traits: tuple[Trait, ...] = ()  # those that `text` mentions

    def is_equivalent(self, other: _Name) -> bool:
        """Return True for the same text, or for the same two traits in either order."""
        keys, other_keys = ({trait.key for trait in name.traits} for name in (self, other))
        return self.text == other.text or (len(keys) > 1 and keys == other_keys)


def compute_contrasts(grouping: Grouping) -> tuple[FloatArray, FloatArray]:
    """Return each part's standard deviation, and the groups' offsets (G × D) in those units."""
    values, weights = subsample_rows(grouping.values, SCALE_SAMPLE_SIZE), grouping.sample_weights
    weights = None if weights is None else subsample_rows(weights, SCALE_SAMPLE_SIZE)
    values = values if grouping.is_measurements else normalize_rows(values)
    deviations = np.nan_to_num(values - grouping.overall_means)
    scales = np.sqrt(np.average(deviations**2, axis=0, weights=weights))
    scales = np.where(scales > 1e-9 * np.abs(grouping.overall_means), scales, np.inf)
    return scales, np.nan_to_num(grouping.means[1:] - grouping.overall_means) / scales


def compute_profiles(grouping: Grouping) -> list[Profile]:
    """The names and descriptions of concentrations are in the file's units; all else in shares."""
    scales, contrasts = compute_contrasts(grouping)
    described = convert_concentrations(grouping)
    described_contrasts = contrasts if described is grouping else compute_contrasts(described)[1]
    traits = find_traits(described, described_contrasts)
    names = _suggest_names(described, described_contrasts, traits)
    return [
        Profile(
            number,
            int(grouping.group_sizes[number]),
            float(grouping.group_shares[number]),
            grouping.means[number],
            contrasts[number - 1],
            names[number - 1].text,
            _describe_group(described, number, names[number - 1], traits[number - 1]),
            *find_example_rows(grouping, number, scales),
        )
        for number in range(1, grouping.group_count + 1)
    ]


def format_quantity(value: float, is_measurements: bool, extra_digits: int = 0) -> str:
    """Format a share as a percentage, or a measurement to about three significant digits."""
    if np.isnan(value):
        return "–"
    if is_measurements and 100 <= abs(value) < 1e12:
        return f"{value:,.{extra_digits}f}"
    if is_measurements:
        return f"{value:.{3 + extra_digits}g}"
    # Two significant digits of the share or, above 99%, one of its complement.
    reference_share = 10 * (1 - value) if 0.99 < value < 1 else value
    decimal_count = 0
    if reference_share > 1e-12:
        decimal_count = -int(np.floor(np.log10(reference_share * 1.005))) - 1
    return f"{value:.{max(decimal_count, 0) + extra_digits}%}"


def format_like(value: float, references: FloatArray) -> str:
    """Format `value` with the decimals that give the largest of `references` three digits."""
    magnitude = np.fmax.reduce(np.abs(references), initial=0)
    if np.isnan(value) or not 1e-4 < magnitude < 1e12:
        return format_quantity(value, is_measurements=True)
    return f"{value:z,.{max(2 - int(np.floor(np.log10(magnitude))), 0)}f}"


def _suggest_names(
    grouping: Grouping, contrasts: FloatArray, traits: list[list[Trait]]
) -> list[_Name]:
    """Return a unique name for each group.

    The most extreme group is named first, so "High sand" has more sand than "Fairly high sand".
    """
    if grouping.class_names:
        return list(map(_Name, grouping.class_names))
    if len(traits) == 1:
        return [_Name(_("All rows"))]
    top_contrasts = [
        abs(contrast[group_traits[0].part_index]) if group_traits else -np.abs(contrast).max()
        for contrast, group_traits in zip(contrasts, traits, strict=True)
    ]
    names: dict[int, _Name] = {}
    for index in np.argsort(np.negative(top_contrasts), kind="stable").tolist():
        names[index] = next(
            name
            for name in _iter_candidate_names(grouping, contrasts, traits, index)
            if not any(map(name.is_equivalent, names.values()))
        )
    return [names[index] for index in range(len(traits))]


def _iter_candidate_names(
    grouping: Grouping, contrasts: FloatArray, traits: list[list[Trait]], index: int
) -> Iterator[_Name]:
    """Yield names for the group at `index`, in order of preference."""
    if grouping.group_sizes[index + 1]:
        if not (group_traits := traits[index]):
            yield _Name(_("Near average"))
        elif group_traits[0].is_slight:
            for trait in group_traits:
                template = _("Slightly high {part}") if trait.is_high else _("Slightly low {part}")
                yield _create_name(grouping, template, trait)
        else:
            yield from _iter_trait_names(grouping, contrasts, traits, index)
        # Many groups along one part exhaust the adjectives, so the mean itself tells them apart.
        part_index = group_traits[0].part_index if group_traits else abs(contrasts[index]).argmax()
        part = format_part_name(grouping.parts, int(part_index), MAX_PART_NAME_LENGTH)
        for extra_digits in range(3):
            mean = grouping.means[index + 1, part_index]
            value = format_quantity(mean, grouping.is_measurements, extra_digits)
            yield _Name(_("{part} around {value}").format(part=part, value=value))
    yield _Name(_("Group {number}").format(number=index + 1))


def _iter_trait_names(
    grouping: Grouping, contrasts: FloatArray, traits: list[list[Trait]], index: int
) -> Iterator[_Name]:
    """Yield names with the group's top trait. Its rivals are the groups with the same top trait."""
    top_trait, *other_traits = traits[index]
    part_index, is_high = top_trait.key
    rivals = [
        rival
        for rival in traits[:index] + traits[index + 1 :]
        if rival and rival[0].key == top_trait.key
    ]
    mean, overall_mean = grouping.means[index + 1, part_index], grouping.overall_means[part_index]
    is_absent = not grouping.is_measurements and mean < ABSENCE_RATIO * overall_mean
    distances = contrasts[:, part_index] * (1 if is_high else -1)
    is_extreme = distances[index] > EXTREME_CONTRAST_RATIO * np.delete(distances, index).max()
    template = _("High {part}") if is_high else _("Low {part}")
    if is_absent:
        template = _("Almost no {part}") if mean else _("No {part}")

    if not rivals:
        min_prominence = np.inf if is_absent else MIN_SECOND_TRAIT_RATIO * top_trait.prominence
        for trait in other_traits:
            if trait.is_high == is_high and trait.prominence >= min_prominence:
                name = _create_pair_name(grouping, top_trait, trait)
                if len(name.text) <= MAX_PART_NAME_LENGTH:
                    yield name
    elif is_extreme and not is_absent:
        extreme_template = _("Very high {part}") if is_high else _("Very low {part}")
        yield _create_name(grouping, extreme_template, top_trait)
    elif not is_extreme:
        rival_keys = {trait.key for rival in rivals for trait in rival[:3]}
        for trait in other_traits[:3]:
            if trait.key not in rival_keys:
                yield _create_pair_name(grouping, top_trait, trait)
    yield _create_name(grouping, template, top_trait)
    if rivals and not is_absent:
        template = _("Fairly high {part}") if is_high else _("Fairly low {part}")
        yield _create_name(grouping, template, top_trait)


def _create_name(grouping: Grouping, template: str, trait: Trait) -> _Name:
    part = format_part_name(grouping.parts, trait.part_index, MAX_PART_NAME_LENGTH)
    return _Name(template.format(part=part), (trait,))


def _create_pair_name(grouping: Grouping, first_trait: Trait, second_trait: Trait) -> _Name:
    template = _("Low {first} and {second}")
    if first_trait.is_high != second_trait.is_high:
        template = _("High {first}, low {second}")
    elif first_trait.is_high:
        template = _("High {first} and {second}")
    traits = tuple(sorted((first_trait, second_trait), key=lambda trait: not trait.is_high))
    first, second = (
        format_part_name(grouping.parts, trait.part_index, MAX_PART_NAME_LENGTH) for trait in traits
    )
    return _Name(template.format(first=first, second=second), traits)


def _describe_group(grouping: Grouping, number: int, name: _Name, traits: list[Trait]) -> str:
    """Return the means of the traits in `name`, and then of the most prominent other `traits`."""
    if not grouping.group_sizes[number]:
        return _("No row belongs to this group.")
    if not traits:
        return _("Close to the overall average in every part.")
    traits = [*name.traits, *(trait for trait in traits if trait not in name.traits)]
    templates = {
        (False, True): (_("More {first}."), _("More {first} and {second}.")),
        (False, False): (_("Less {first}."), _("Less {first} and {second}.")),
        (True, True): (_("Higher {first}."), _("Higher {first} and {second}.")),
        (True, False): (_("Lower {first}."), _("Lower {first} and {second}.")),
    }
    sentences = []
    for is_high, max_count in [(traits[0].is_high, 2), (not traits[0].is_high, 1)]:
        selected_traits = [trait for trait in traits if trait.is_high == is_high][:max_count]
        phrases = [
            _format_mean_comparison(grouping, number, trait.part_index, trait is traits[0])
            for trait in selected_traits
        ]
        if phrases:
            template = templates[grouping.is_measurements, is_high][len(phrases) - 1]
            sentences.append(template.format(first=phrases[0], second=phrases[-1]))
    return join_sentences(sentences)


def _format_mean_comparison(
    grouping: Grouping, number: int, part_index: int, is_first: bool
) -> str:
    """Format a part's group mean and overall mean, with enough digits for them to differ."""
    for extra_digits in range(10):
        group_mean_text, overall_mean_text = (
            format_quantity(means[part_index], grouping.is_measurements, extra_digits)
            for means in (grouping.means[number], grouping.overall_means)
        )
        if group_mean_text != overall_mean_text:
            break
    template = _("{part} ({own} against {overall})")
    template = _("{part} ({own} against {overall} overall)") if is_first else template
    part_name = format_part_name(grouping.parts, part_index)
    table, part = grouping.table, grouping.parts[part_index]
    has_unit = grouping.is_measurements and table.has_column(part)
    if unit := has_unit and find_stated_unit(table.get_column(part)):
        part_name = split_unit(part_name)[0]
        group_mean_text += unit if unit == "%" else f" {unit}"
    return template.format(part=part_name, own=group_mean_text, overall=overall_mean_text)
