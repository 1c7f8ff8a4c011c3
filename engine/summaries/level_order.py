"""The order of a column's text levels: bands by their amounts, and scales by their wording."""

import re
import unicodedata
from collections.abc import Sequence

# The answers that stand outside a scale, and follow it.
_NON_ANSWER = re.compile(
    r"don.?t know|not sure|unsure|prefer not|rather not|refus|declin|no answer|not applicable"
    r"|not stated|unknown|^n/?a$|^others?\b|わからない|分からない|答えたくない|無回答|不明|その他"
)
# The first amount, with any thousands separators and multiplier. Only a word or two may precede it.
_AMOUNT = re.compile(
    r"(?P<prefix>\D{0,16}?)(?P<integer>\d{1,3}(?:[,. ]\d{3})+(?!\d)|\d+)(?:[.,](?P<decimals>\d+))?"
)
_MULTIPLIER = re.compile(r"\d ?(k\b|m\b|million|千|万|億)")
_MULTIPLIERS = {"k": 1e3, "m": 1e6, "million": 1e6, "千": 1e3, "万": 1e4, "億": 1e8}
_TIME_UNIT = re.compile(r"min|hour|day|week|month|year|分|時間|日|週|[かヶカ]月|年")
_MINUTES = {"min": 1, "hour": 60, "day": 1440, "week": 10_080, "month": 43_830, "year": 525_960}
_MINUTES |= {"分": 1, "時間": 60, "日": 1440, "週": 10_080, "年": 525_960}
_MINUTES |= dict.fromkeys(["か月", "ヶ月", "カ月"], 43_830)
_OPEN_BELOW = re.compile(
    r"^(?:[<≤~]|under|below|less than|fewer than|up to)|^\D*[\d,]+\D*(?:未満|以下)$"
)
_OPEN_ABOVE = re.compile(r"^(?:>|over|above|more than)")
_RANGE = re.compile(r"\d\D{0,6}(?:[-–~〜]|to)\D{0,3}\d|\d\D{0,3}(?:\+|or more|and over|以上|代)")
_ZERO = re.compile(r"none|nothing|never|no \w+|なし")

_POSITIVE = r"(?:agree|satisfied|likely|important|interested|happy|good|positive)"
_NEGATIVE = r"(?:disagree|dissatisfied|un(?:satisfied|likely|important|happy)|poor|bad|negative)"
_STRONG, _WEAK = r"(?:strongly|very) ", r"(?:somewhat|slightly|fairly|quite|tend to) "
_EXTREME = r"(?:extremely|completely) "
# Each scale has a pattern for each of its steps, which matches a whole level.
_SCALES = (
    (
        *(f"{_EXTREME}{_NEGATIVE}", f"{_STRONG}{_NEGATIVE}|not at all.*", f"{_NEGATIVE}|not .*"),
        *(f"{_WEAK}{_NEGATIVE}", "neither.*|neutral|fair|average|undecided"),
        *(f"{_WEAK}{_POSITIVE}", f"moderately {_POSITIVE}", _POSITIVE, f"{_STRONG}{_POSITIVE}"),
        f"{_EXTREME}{_POSITIVE}|excellent",
    ),
    (
        *("never", "rarely|seldom|less often", "occasionally|yearly", "sometimes|monthly"),
        *("about half the time|fortnightly", "often|frequently|weekly"),
        *("very often|usually|most of the time", "always|daily|every day"),
    ),
    (
        *("none", "very (?:low|small)", "low|small|light", "lower.middle"),
        *("medium|middle|mid|moderate", "upper.middle", "high|large|heavy", "very (?:high|large)"),
    ),
    (
        *("(?:<|less than|no |some high).*", "primary.*|中学.*"),
        *("(?:hs|high school|secondary).*|高校.*", "some (?:college|university).*|専門.*"),
        *("associate.*|短大.*", "bachelor.*|undergraduate.*|college.*|大学卒?業?"),
        *("master.*|(?:post)?graduate.*|大学院.*", "prof.*", "doctor.*|ph\\.?d.*"),
    ),
    (
        *("(?:全く|まったく).*ない|(?:非常に|とても)不満", "そう思わない|[当あ]てはまらない|不満"),
        *("あまり.*ない|やや不満", "どちらとも.*|どちらでもない|普通|ふつう"),
        *("(?:やや|まあ).*", "そう思う|[当あ]てはまる|満足", "(?:非常に|とても).*"),
    ),
    tuple(f"{day}(?:\\w*day)?" for day in ("mon", "tue", "wed", "thu", "fri", "sat", "sun")),
    tuple(f"{day}(?:曜日?)?" for day in "月火水木金土日"),
    (
        *("jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?", "july?"),
        *("aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?"),
    ),
)


def order_levels(names: Sequence[str], declared_order: Sequence[str] = ()) -> tuple[list[int], int]:
    """Return the indices of `names` in display order, and how many of the first form a scale.

    `declared_order` has the value labels of an SPSS or Stata file, and takes precedence.
    """
    texts = [unicodedata.normalize("NFKC", name).casefold().strip() for name in names]
    order = sorted(range(len(names)), key=lambda index: get_natural_sort_key(names[index]))
    answers = [index for index in order if not _NON_ANSWER.search(texts[index])]
    answer_texts = [texts[index] for index in answers]
    ranks = _rank_bands(answer_texts) or _rank_scale_steps(answer_texts)
    scale = [index for _rank, index in sorted(zip(ranks, answers, strict=False))]
    order = list(dict.fromkeys([*scale, *answers, *order]))
    positions = {name: position for position, name in enumerate(declared_order)}
    order.sort(key=lambda index: positions.get(names[index], len(positions)))
    return order, len(scale) if order[: len(scale)] == scale else 0


def get_natural_sort_key(name: str) -> str:
    """Return a natural sort key, under which "zone 2" precedes "Zone 10"."""
    return re.sub(r"\d+", lambda match: match[0].zfill(20), name.casefold())


def _rank_bands(texts: list[str]) -> list[tuple[float, int]]:
    """Return a sort key for each band, such as "under 15k" or "$15,000-$24,999", or else []."""
    if not any(_RANGE.search(text) or _OPEN_BELOW.search(text) for text in texts):
        return []
    has_time_units = all(_TIME_UNIT.search(text) or _ZERO.fullmatch(text) for text in texts)
    keys = []
    for text in texts:
        if match := _AMOUNT.match(text):
            amount = float(f"{re.sub(r'\D', '', match['integer'])}.{match['decimals'] or 0}")
            amount *= -1 if match["prefix"] in ("-", "−") else 1
            # In "500-1k", the multiplier is that of the upper bound alone.
            multiplier = _MULTIPLIER.search(text)
            bounds = [float(digits) for digits in re.findall(r"\d+(?:\.\d+)?", text)]
            if multiplier and (multiplier.start() < match.end() or bounds[0] <= bounds[-1]):
                amount *= _MULTIPLIERS[multiplier[1]]
            if has_time_units and (unit := _TIME_UNIT.search(text)):
                amount *= _MINUTES[unit[0]]
            keys.append((amount, bool(_OPEN_ABOVE.search(text)) - bool(_OPEN_BELOW.search(text))))
        elif _ZERO.fullmatch(text) or _OPEN_BELOW.search(text):
            keys.append((0, -1 if _ZERO.fullmatch(text) else 0))
        else:
            return []
    return keys


def _rank_scale_steps(texts: list[str]) -> list[tuple[float, int]]:
    """Return a sort key for each of `texts` in the first scale that has them all, or else []."""
    for scale in _SCALES:
        steps = [
            next((step for step, pattern in enumerate(scale) if re.fullmatch(pattern, text)), -1)
            for text in texts
        ]
        if -1 not in steps:
            return [(step, 0) for step in steps]
    return []
