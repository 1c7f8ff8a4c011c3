"""Partitioning of rows into cache-sized blocks, and parallel mapping over them."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray

MAX_BLOCK_ROWS = 12_000
# A block of this many elements stays in cache between the E-step and its sufficient statistics.
BLOCK_ELEMENT_COUNT = 400_000
# Below this many array elements, dispatching to a thread costs more time than it saves.
MIN_PARALLEL_ELEMENTS = 150_000
# Additional threads only contend for the GIL.
WORKER_COUNT = min(4, os.cpu_count() or 1)
_thread_pool = ThreadPoolExecutor(WORKER_COUNT, "partwise-block")
# Once an allocation this large is freed, glibc reuses smaller ones instead of returning them to the
# operating system. Page faults on each block's temporary arrays took up to a third of the time.
np.empty(30 * 2**20, np.uint8)


@dataclass(frozen=True, eq=False)
class Block:
    """The rows at `row_indices`, in the representation that a method reads."""

    row_indices: IntArray
    sample_weights: FloatArray | None = field(default=None, kw_only=True)  # see `attach_weights`

    @cached_property
    def row_indexer(self) -> slice | IntArray:
        """`row_indices`, or an equivalent slice if they are contiguous, which indexes faster."""
        start = int(self.row_indices[0])
        stop = start + len(self.row_indices)
        is_contiguous = np.array_equal(self.row_indices, np.arange(start, stop))
        return slice(start, stop) if is_contiguous else self.row_indices


def map_parallel[T, R](
    function: Callable[[T], R], items: Sequence[T], element_count: int
) -> list[R]:
    """Return `function` applied to each of `items`, in threads if `element_count` is large.

    Results are in input order, so sums over them do not depend on the number of threads.
    """
    if len(items) < 2 or element_count < MIN_PARALLEL_ELEMENTS:
        return [function(item) for item in items]
    # Using Executor.map(buffersize=) instead made fits of 100,000 rows or more 8% slower.
    pending_items, results = enumerate(items), {}

    def process_items() -> None:
        for index, item in pending_items:
            results[index] = function(item)

    # The calling thread also processes items, so a short job never waits for a worker to start.
    futures = [_thread_pool.submit(process_items) for _ in range(min(WORKER_COUNT, len(items)) - 1)]
    process_items()
    for future in futures:
        if not future.cancel():
            future.result()
    return [results[index] for index in range(len(items))]


def map_row_batches[R](function: Callable[[FloatArray], R], values: FloatArray) -> list[R]:
    """Return `function` applied to each batch of rows of the N × D array `values`."""
    slices = compute_balanced_slices(len(values), compute_block_size(values.shape[1]))
    return map_parallel(function, [values[batch] for batch in slices] or [values], values.size)


def compute_block_size(elements_per_row: int) -> int:
    return min(max(BLOCK_ELEMENT_COUNT // elements_per_row, 256), MAX_BLOCK_ROWS)


def generate_slices(row_count: int, batch_size: int) -> Iterator[slice]:
    """Yield slices of length `batch_size` covering `range(row_count)`; the last may overrun it."""
    batch_size = max(batch_size, 1)
    return (slice(start, start + batch_size) for start in range(0, row_count, batch_size))


def compute_balanced_slices(row_count: int, max_batch_size: int) -> list[slice]:
    """Return one slice, or an even number of near-equal slices to balance the load on two cores."""
    batch_count = 1
    if row_count > max_batch_size:
        batch_count = 2 * math.ceil(row_count / (2 * max_batch_size))
    return list(generate_slices(row_count, math.ceil(row_count / batch_count)))


def count_block_rows(blocks: Sequence[Block]) -> int:
    return sum(len(block.row_indices) for block in blocks)


def attach_weights[B: Block](blocks: Sequence[B], weights: FloatArray | None) -> Sequence[B]:
    """Return `blocks` with `weights`, which has one value for each row that was encoded."""
    if weights is None:
        return blocks
    return [replace(block, sample_weights=weights[block.row_indices]) for block in blocks]


def sum_block_weights(blocks: Sequence[Block]) -> float:
    """Return the total weight of the rows, which is their count if they are unweighted."""
    return sum(
        len(block.row_indices)
        if block.sample_weights is None
        else float(block.sample_weights.sum())
        for block in blocks
    )


def estimate_e_step_cost(blocks: Sequence[Block], n_components: int, n_features: int) -> int:
    """Return the cost in array elements. A feature costs less, as it is only multiplied."""
    return count_block_rows(blocks) * (n_components + n_features // 4)


def create_blocks[T](
    block_factory: Callable[[IntArray, FloatArray], T],
    values: FloatArray,
    max_block_size: int,
    unobserved_mask: BoolArray | None = None,
) -> list[T]:
    """Return `block_factory(row_indices, D × B values)` for each block of the N × D `values`.

    Rows with the same pattern in `unobserved_mask` are made contiguous, fewest unobserved values
    first, so that work which depends only on the pattern is done once per run of rows.
    """
    if unobserved_mask is not None and unobserved_mask.any():
        order, is_sliceable = _argsort_by_pattern(unobserved_mask), False
    else:
        order, is_sliceable = np.arange(len(values)), values.flags.f_contiguous

    def create_block(batch: slice) -> T:
        rows = values[batch] if is_sliceable else take_rows(values, order[batch])
        return block_factory(order[batch], rows.T)

    batches = compute_balanced_slices(len(values), max_block_size)
    return map_parallel(create_block, batches, values.size)


def _argsort_by_pattern(unobserved_mask: BoolArray) -> IntArray:
    """Return the row order that groups equal rows of `unobserved_mask`, by ascending count.

    Each unobserved value adds 1 to its row's key, plus a small random offset unique to its column.
    """
    row_count, column_count = unobserved_mask.shape
    column_weights = 1 + np.random.default_rng(0).random(column_count) / column_count
    sort_keys = np.zeros(row_count)
    for weight, column in zip(column_weights, unobserved_mask.T, strict=True):
        sort_keys += weight * column
    return np.argsort(sort_keys, kind="stable")


def take_rows(values: FloatArray, row_indices: IntArray) -> FloatArray:
    """Return `values[row_indices]` (from N × D) in Fortran order, which keeps row sums fast."""
    if not values.flags.f_contiguous:
        return np.asfortranarray(values[row_indices])
    output, column_count = np.empty((values.shape[1], len(row_indices))), values.shape[1]

    def copy_columns(batch: slice) -> None:  # `take` buffers `out` in its default mode
        values.T[batch].take(row_indices, axis=1, out=output[batch], mode="wrap")

    batches = list(generate_slices(column_count, column_count // WORKER_COUNT))
    map_parallel(copy_columns, batches, output.size)
    return output.T


def find_runs(keys: BoolArray | IntArray) -> tuple[IntArray, IntArray]:
    """Return the start index and the length of each run of equal columns of the D × B `keys`."""
    is_boundary = (keys[:, 1:] != keys[:, :-1]).any(axis=0)
    starts = np.flatnonzero(np.concatenate([[True], is_boundary]))
    return starts, np.diff(starts, append=keys.shape[1])
