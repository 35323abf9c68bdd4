"""The one reader of tables: a data frame, an array or a CSV file as columns of category codes."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from margmap.errors import InvalidInput
from margmap.tables import delimited
from margmap.tables.columns import MISSING, Column, encode, recode

__all__ = ["MISSING", "MISSING_TEXTS", "Table", "read_table"]

MISSING_TEXTS = ("", "?")


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of categories."""

    names: tuple[Any, ...]
    """The columns' names; 0, 1, ... for an array or a file without a header."""
    states: tuple[tuple[Any, ...], ...]
    """Each column's distinct values, sorted, or its declared categories in their own order."""
    codes: NDArray[np.int32]
    """Rows by columns, stored column by column: an index into `states`, or `MISSING`."""


def read_table(
    source: Any,
    *,
    header: bool | None = None,
    separator: str | None = None,
    missing: Collection[str] = MISSING_TEXTS,
) -> Table:
    """Reads a data frame, a 2-D array, a mapping of columns, a list of rows or a CSV file.

    A cell is missing if it is None, NaN, null or one of the texts in `missing`. A file's `header`
    and `separator` are worked out unless given.
    """
    if isinstance(source, Table):
        return source
    missing = {"", missing} if isinstance(missing, str) else {"", *missing}
    if isinstance(source, str | os.PathLike):
        names, columns = delimited.read(source, header, separator, missing)
    else:
        names, columns = _from_memory(source, missing)
    if not columns:
        raise InvalidInput("the table has no columns")
    for name, column in zip(names, columns, strict=True):
        if len(column.codes) != len(columns[0].codes):
            raise InvalidInput(f"columns {names[0]!r} and {name!r} differ in length")
    codes = np.array([column.codes for column in columns], dtype=np.int32).T
    return Table(tuple(names), tuple(column.states for column in columns), codes)


def _from_memory(source: Any, missing: set[str]) -> tuple[Sequence[Any], list[Column]]:
    if isinstance(source, list | tuple):
        if source and all(isinstance(row, Mapping) for row in source):
            names = dict.fromkeys(name for row in source for name in row)
            source = {name: [row.get(name) for row in source] for name in names}
        else:
            source = np.array(source, dtype=object)
    if isinstance(source, np.ndarray) and source.dtype.names:
        source = {name: source[name] for name in source.dtype.names}
    if isinstance(source, np.ndarray):
        if source.ndim != 2:
            raise InvalidInput(f"a table has rows and columns, but this has shape {source.shape}")
        source = dict(enumerate(source.T))
    if isinstance(source, Mapping):
        return list(source), [encode(name, cells, missing) for name, cells in source.items()]
    return _from_frame(source, missing)


def _from_frame(source: Any, missing: set[str]) -> tuple[Sequence[Any], list[Column]]:
    import narwhals.stable.v2 as nw

    try:
        frame = nw.from_native(source, eager_only=True)
    except (TypeError, nw.exceptions.DuplicateError) as error:
        raise InvalidInput(f"a table is a data frame, a 2-D array or a path: {error}") from error
    # Whole numbers that stay whole in NumPy have no gaps, and are quicker taken all at once.
    if set(frame.schema.dtypes()) == {nw.Int64} and (array := frame.to_numpy()).dtype.kind == "i":
        return _from_memory(dict(zip(frame.columns, array.T, strict=True)), missing)
    columns = []
    for name, series in zip(frame.columns, frame.iter_columns(), strict=True):
        dtype = series.dtype
        # Polars' Categorical declares nothing: its categories are shared between columns.
        declares = dtype == nw.Enum or (
            dtype == nw.Categorical and frame.implementation.is_pandas_like()
        )
        declared = series.cat.get_categories().to_list() if declares else []
        if dtype in (nw.String, nw.Categorical, nw.Enum):
            columns.append(recode(*_distinct_texts(series), missing, declared))
            continue
        present = dtype.is_float() | ~series.is_null().to_numpy()
        filled = series if present.all() else series.drop_nulls()
        cells = filled.to_list() if dtype.is_temporal() else filled.to_numpy()
        states, codes = encode(name, cells, missing, declared)
        columns.append(Column(states, np.full(len(series), MISSING, dtype=np.int32)))
        columns[-1].codes[present] = codes
    return frame.columns, columns


def _distinct_texts(series: Any) -> tuple[list[Any], NDArray[np.integer]]:
    """As `columns.distinct`, by the frame's own library, which makes no object for each cell."""
    if series.implementation.is_pandas_like():
        indices, found = series.to_native().factorize()
        values = found.tolist()
    else:
        values = series.drop_nulls().unique().to_list()
        indices = np.full(len(series), -1)
        if values:
            indices = (
                series.replace_strict(values, list(range(len(values)))).fill_null(-1).to_numpy()
            )
    return [*values, None], indices
