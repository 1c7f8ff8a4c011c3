"""Interleaved execution of several starts of one method."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from itertools import batched

from engine.core.settings import Settings

DEFAULT_N_STARTS = 10


def get_start_count(
    settings: Settings, n_components: int, default_count: int = DEFAULT_N_STARTS
) -> int:
    if n_components == 1 or settings.init_method == "textbook":
        return 1
    return settings.n_starts or default_count


class MultiStart[T]:
    """The paths of several starts, by start index. A lower `get_loss` of an iterate is better."""

    def __init__(self, n_starts: int, get_loss: Callable[[T], float]) -> None:
        self.paths: dict[int, list[T]] = {start_index: [] for start_index in range(n_starts)}
        self._get_loss = get_loss

    @property
    def best_path(self) -> list[T]:
        return min(filter(None, self.paths.values()), key=lambda path: self._get_loss(path[-1]))

    def run(self, updates: Iterable[Mapping[int, T]]) -> Iterator[T]:
        """Append each update, from start index to iterate, and yield the best iterate after it."""
        for iterates in updates:
            for start_index, iterate in iterates.items():
                self.paths[start_index].append(iterate)
            yield self.best_path[-1]

    def keep_starts(self, start_indices: Iterable[int]) -> None:
        self.paths = {start_index: self.paths[start_index] for start_index in start_indices}

    def interleave_runs(
        self,
        runs: Sequence[Iterator[T]],
        is_dominated: Callable[[list[T], T], bool] = lambda _path, _best: False,
        is_slow: bool = False,
    ) -> Iterator[dict[int, T]]:
        """Yield the updates for `run` by advancing `runs` round-robin, one by one if `is_slow`.

        After each round, a start is dropped if its path `is_dominated` by the best iterate.
        """
        while True:
            is_finished = True
            for batch in batched(self.paths, 1 if is_slow else len(self.paths), strict=False):
                iterates = {i: iterate for i in batch if (iterate := next(runs[i], None))}
                if iterates:
                    is_finished = False
                    yield iterates
            if is_finished:
                return
            best_path = self.best_path
            self.keep_starts(
                start_index
                for start_index, path in self.paths.items()
                if path is best_path or not is_dominated(path, best_path[-1])
            )


def map_generator[T, S, R](
    transform: Callable[[T], S], generator: Generator[T, None, R]
) -> Generator[S, None, R]:
    """Yield `transform` of each item of `generator`, and pass on its return value."""
    try:
        while True:
            yield transform(next(generator))
    except StopIteration as stop_iteration:
        return stop_iteration.value
