"""Memoization of a function of one frozen record, for as long as the record exists."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary


def cache_weakly[K, V](function: Callable[[K], V]) -> Callable[[K], V]:
    """A value must not refer to its key, which would then never be freed."""
    values = WeakKeyDictionary[K, V]()

    @wraps(function)
    def get_value(key: K) -> V:
        if key not in values:
            values[key] = function(key)
        return values[key]

    return get_value
