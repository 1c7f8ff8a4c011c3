"""Short display names for parts, without a long common prefix such as a survey question."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import takewhile

# The maximum characters of a name in a label, and in a sentence.
MAX_LABEL_NAME_LENGTH, MAX_SENTENCE_NAME_LENGTH = 24, 40
# A shorter prefix, such as "Q12_", is kept: it takes little space and may identify the part.
MIN_PREFIX_LENGTH = 16

# "Q4", "Q4a", "Q4[SQ001]", "B2_1" or "A3r1", but not a formula such as "CO2".
_QUESTION_CODE = re.compile(
    r"\[?((?:Q[A-Z]{0,2}\d+[a-z]?\d*|[A-Z]{1,3}\d+[_r]\d+)(?:[_.]\d+)*(?:\[\w+\])?)"
    r"\]?(?:[\s_.:：)–-]+|$)",
    re.IGNORECASE,
)
_WORD_END = re.compile(r"[\s_:：・。？]")
_QUESTION_END = re.compile(r"(?: [-–] |[?:] |[：。？])$")
_SUFFIX_START = re.compile(r" [-–] |: |：")


def shorten_name(part: str, max_length: int = MAX_LABEL_NAME_LENGTH) -> str:
    """Return the text after the last ";" (the species in a lineage), elided to `max_length`."""
    part = part.rsplit(";", 1)[-1].strip() or part
    if len(part) <= max_length:
        return part
    return f"{part[: max_length // 2]}…{part[1 - max_length // 2 :]}"


def measure_common_prefix(sequences: Iterable[Sequence[Hashable]]) -> int:
    columns = zip(*sequences, strict=False)
    return len(list(takewhile(lambda items: len(set(items)) == 1, columns)))


def split_question_code(name: str) -> tuple[str, str]:
    """Split a header such as "Q4_1. Food" into its code, which may be empty, and its wording."""
    match = _QUESTION_CODE.match(name)
    return (match[1], name[match.end() :]) if match else ("", name)


@lru_cache(maxsize=8)
def strip_common_prefix(parts: tuple[str, ...]) -> dict[str, str]:
    """Map each of `parts` to its distinctive text, without a long question that others share.

    The question may also follow that text. The results are distinct if `parts` are.
    """
    wordings = {part: split_question_code(part)[1] for part in parts}
    prefixes = _find_shared_prefixes(list(wordings.values()))
    suffix_counts = Counter(each for text in wordings.values() for each in _list_suffixes(text))
    names, stems = {}, {}
    for part, text in wordings.items():
        prefix = prefixes.get(text, "")
        name = text.removeprefix(prefix)
        suffix = next((each for each in _list_suffixes(name) if suffix_counts[each] > 1), "")
        name = re.sub(r"^\[(.*)\]$", r"\1", name.removesuffix(suffix).strip("-– "))
        stems[part] = (prefix + suffix).strip("-–:[ ")
        names[part] = name if name and stems[part] else part
    parts_by_name = defaultdict(list)
    for part, name in names.items():
        parts_by_name[name].append(part)
    for name, namesakes in parts_by_name.items():
        if len(namesakes) > 1:  # one item under several questions, which differ from some word on
            length = measure_common_prefix(stems[part] for part in namesakes)
            start = stems[namesakes[0]].rfind(" ", 0, length) + 1
            endings = [stems[part][start:] for part in namesakes]
            is_distinct = len(set(endings)) == len(endings)
            for part, ending in zip(namesakes, endings, strict=True):
                short_name = f"{name} · {ending}"
                is_useful = is_distinct and ending and len(short_name) < len(part)
                names[part] = short_name if is_useful else part
    return names


def find_shared_question(parts: tuple[str, ...]) -> str:
    """Return the prefix that `strip_common_prefix` removes from all `parts` alike, or ""."""
    questions = {
        part.removesuffix(name).rstrip(" -–_:：・")
        for part, name in strip_common_prefix(parts).items()
    }
    return questions.pop() if len(questions) == 1 else ""


def create_list_labels(parts: tuple[str, ...]) -> dict[str, str]:
    """Map each of `parts` to a distinct label. A lineage keeps only its last rank, if unique."""
    names = strip_common_prefix(parts)
    labels = {part: shorten_name(name, len(name)) for part, name in names.items()}
    counts = Counter(labels.values())
    return {part: label if counts[label] == 1 else names[part] for part, label in labels.items()}


def _find_shared_prefixes(texts: list[str]) -> dict[str, str]:
    """Return the prefix to remove from each of `texts` that has one."""
    prefixes_by_text = {
        text: [text[: match.end()] for match in _WORD_END.finditer(text, MIN_PREFIX_LENGTH - 1)]
        for text in texts
    }
    counts = Counter(prefix for text in texts for prefix in prefixes_by_text[text])
    shared_prefixes = {}
    for text, prefixes in prefixes_by_text.items():
        question_counts = [counts[each] for each in prefixes if _QUESTION_END.search(each)]
        # Without punctuation, most names must share it: a genus or a lineage is not a question.
        min_count = len(texts) if ";" in text else len(texts) // 2 + 1
        count = counts[prefixes[0]] if prefixes and counts[prefixes[0]] >= min_count else 0
        count = min((each for each in question_counts if each > 1), default=count)
        if count > 1:
            shared_prefixes[text] = [each for each in prefixes if counts[each] == count][-1]
    return shared_prefixes


def _list_suffixes(text: str) -> list[str]:
    """Return the long endings of `text` that start with a dash or a colon, the longest first."""
    starts = (match.start() for match in _SUFFIX_START.finditer(text))
    return [text[start:] for start in starts if len(text) - start >= MIN_PREFIX_LENGTH]


def format_part_name(
    parts: tuple[str, ...], index: int, max_length: int = MAX_SENTENCE_NAME_LENGTH
) -> str:
    return shorten_name(strip_common_prefix(parts)[parts[index]], max_length)
