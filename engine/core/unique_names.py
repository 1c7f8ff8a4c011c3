"""Generation of names that do not collide with existing ones."""

import re
from collections.abc import Callable, Collection
from itertools import count


def make_unique_name(name: str, existing_names: Collection[str]) -> str:
    """Return the first of `name`, "name (2)", "name (3)"… that is not in `existing_names`."""
    return find_available_name(name, lambda candidate: candidate not in existing_names)


def find_available_name(name: str, is_available: Callable[[str], bool]) -> str:
    if is_available(name):
        return name
    return next(candidate for suffix in count(2) if is_available(candidate := f"{name} ({suffix})"))


def strip_numeric_suffix(name: str) -> str:
    """Remove the suffix that `make_unique_name` adds. A longer number, such as a year, is kept."""
    return re.sub(r" \([1-9]\d?\)$", "", name)
