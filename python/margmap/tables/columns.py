"""One column's cells as its distinct values and a code a cell."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from margmap.errors import InvalidInput

MISSING = -1


class Column(NamedTuple):
    states: tuple[Any, ...]
    codes: NDArray[np.int32]


def encode(name: Any, cells: Any, missing: set[str], declared: Sequence[Any] = ()) -> Column:
    """Codes a sequence of cells. The `declared` states come first, whether they occur or not."""
    try:
        values, indices = distinct(cells)
    except TypeError as error:
        raise InvalidInput(f"column {name!r} is not a sequence of categories: {error}") from error
    return recode(values, indices, missing, declared)


def distinct(cells: Any) -> tuple[list[Any], NDArray[np.integer]]:
    """The distinct cells, and each cell's index among them."""
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "iu" and len(cells) and cells.min() >= 0 and cells.max() < 1 << 16:
            occurs = np.bincount(cells := cells.astype(np.intp, copy=False)) > 0
            indices = cells if occurs.all() else (occurs.cumsum() - 1).take(cells)
            return occurs.nonzero()[0].tolist(), indices
        if cells.dtype.kind in "biuf" and not np.ma.isMaskedArray(cells):
            values, indices = np.unique(cells, return_inverse=True)
            return values.tolist(), indices
        cells = cells.tolist()
    index: dict[Any, int] = defaultdict(count().__next__)
    indices = np.fromiter(map(index.__getitem__, cells), np.int32, len(cells))
    return [value.item() if isinstance(value, np.generic) else value for value in index], indices


def recode(
    values: list[Any], indices: NDArray[np.integer], missing: set[str], declared: Sequence[Any] = ()
) -> Column:
    """The column `values[indices]`, with its states sorted and its missing cells marked."""
    present = {value for value in values if not _is_missing(value, missing)}
    # A gap makes NumPy and pandas store whole numbers as floats.
    if any(isinstance(value, float) and value != value for value in values) and all(
        isinstance(value, float) and value.is_integer() for value in present
    ):
        present = set(map(int, present))
    try:
        found = sorted(present)
    except TypeError:
        found = sorted(present, key=repr)
    states = tuple(dict.fromkeys([*(s for s in declared if not _is_missing(s, missing)), *found]))
    code = {state: position for position, state in enumerate(states)}
    codes = np.array([code.get(value, MISSING) for value in values], dtype=np.int32)
    return Column(states, codes.take(indices))


def _is_missing(value: Any, missing: set[str]) -> bool:
    # NaN and NaT differ from themselves, and pandas' NA does not say.
    return value is None or (value == value) is not True or value in missing
