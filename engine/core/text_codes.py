"""Encoding an array of text as integer codes, without importing pandas."""

from collections import defaultdict
from itertools import count

import numpy as np

from engine.core.arrays import IntArray, TextArray
from engine.core.blocks import generate_slices

# A batch holds the GIL, and the GUI thread may wait for it hundreds of times in one event.
BATCH_SIZE = 1000


def factorize_text(text: TextArray) -> tuple[list[str], IntArray]:
    """Return the distinct cells in order of first appearance, and each cell's index among them."""
    code_by_text: defaultdict[str, int] = defaultdict(count().__next__)
    codes = np.empty(len(text), np.intp)
    for batch in generate_slices(len(text), BATCH_SIZE):
        codes[batch] = np.fromiter(map(code_by_text.__getitem__, text[batch].tolist()), np.intp)
    return list(code_by_text), codes
