"""CSV files as people save them: any usual separator, titles, empty rows, a header or none."""

import csv
import gzip
import re
import unicodedata
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from margmap.errors import FileError, InvalidInput
from margmap.tables.columns import Column, distinct, recode

MAX_CHARACTERS = 1 << 30
MAX_LINE_CHARACTERS = 1 << 22
SEPARATORS = ",;\t|"
WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0)?")


class Grid(NamedTuple):
    """The rows of a file that are not empty, padded to one width."""

    texts: list[str]
    """The distinct cells. The first is the empty one."""
    cells: NDArray[np.int32]
    """Rows by columns: an index into `texts`."""
    fields: NDArray[np.int32]
    """How many fields each row had."""
    lines: NDArray[np.int32]
    """The line on which each row ends."""

    def rows(self, chosen: Any) -> "Grid":
        return Grid(self.texts, self.cells[chosen], self.fields[chosen], self.lines[chosen])

    def recurring(self, row: int) -> float:
        """The share of a row's filled cells that occur again below it, as names do not."""
        filled = self.cells[row] != 0
        below = self.cells[row + 1 : row + 100_000]
        return float((below == self.cells[row]).any(axis=0)[filled].mean())


def read(
    path: str | PathLike[str], header: bool | None, separator: str | None, missing: set[str]
) -> tuple[Sequence[Any], list[Column]]:
    """The names and columns of a UTF-8 file, which may be gzipped."""
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InvalidInput(f"separator must be one character, such as ';', not {separator!r}")
    try:
        grid = _table_rows(_split(_lines(Path(path)), separator))
        names: Sequence[Any] = range(grid.cells.shape[1])
        if _has_header(grid) if header is None else header:
            names, grid = _names(grid), grid.rows(slice(1, None))
    except UnicodeDecodeError as error:
        raise FileError(f"{path}: this is not UTF-8 text; save it as CSV UTF-8") from error
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise FileError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    return names, [_column(grid.texts, cells, missing) for cells in grid.cells.T]


def _lines(path: Path) -> Iterator[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        characters = 0
        while line := file.readline(MAX_LINE_CHARACTERS):
            characters += len(line)
            if len(line) == MAX_LINE_CHARACTERS or characters > MAX_CHARACTERS:
                raise FileError(f"{path}: a table may hold 1 GiB of text, and 4 MiB on a line")
            yield line


def _split(lines: Iterator[str], separator: str | None) -> Grid:
    opening = list(islice(lines, 50))
    separator = separator or max(SEPARATORS, key=lambda candidate: _regularity(opening, candidate))
    lines = chain(opening, lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    spellings: dict[str, int] = defaultdict(count().__next__)
    cells, fields, ends = array("i"), array("i"), array("i")
    try:
        for row in filter(None, reader):
            cells.fromlist(list(map(spellings.__getitem__, row)))
            fields.append(len(row))
            ends.append(reader.line_num)
    except csv.Error as error:
        raise csv.Error(f"a quote is misplaced on line {(ends or [0])[-1] + 1}: {error}") from error
    if len(fields) * max(fields, default=0) > 10 * len(cells) + 1_000_000:
        raise csv.Error(f"line {ends[np.argmax(fields)]} has far more fields than the others")
    texts, tidy = distinct(["", *(unicodedata.normalize("NFC", s.strip()) for s in spellings)])
    is_field = np.arange(max(fields, default=0)) < np.array(fields)[:, None]
    padded = np.zeros(is_field.shape, dtype=np.int32)
    padded[is_field] = tidy[1:][cells]
    return Grid(texts, padded, np.array(fields), np.array(ends)).rows(padded.any(axis=1))


def _regularity(lines: list[str], separator: str) -> tuple[int, int]:
    """How many of the lines a separator splits into equally many fields, and into how many."""
    widths = Counter(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
    return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))


def _table_rows(grid: Grid) -> Grid:
    """Drops the titles above the table and the empty columns after it; refuses ragged rows."""
    if not len(grid.cells):
        raise csv.Error("the file is empty")
    ends = grid.cells.shape[1] - (grid.cells[:, ::-1] != 0).argmax(axis=1)
    usual = int(np.sort(ends)[len(ends) // 2])
    start = 0
    while ends[start] <= usual / 2 and not grid.recurring(start):
        start += 1
    grid, ends = grid.rows(slice(start, None)), ends[start:]
    width = min(grid.fields[0], ends.max())
    for row in np.flatnonzero((ends > width) | (grid.fields < width))[:1]:
        raise csv.Error(
            f"line {grid.lines[row]} has {grid.fields[row]} fields, "
            f"but line {grid.lines[0]} has {grid.fields[0]}"
        )
    return grid._replace(cells=grid.cells[:, :width])


def _has_header(grid: Grid) -> bool:
    first = [grid.texts[cell] for cell in grid.cells[0] if cell]
    repeats = np.flatnonzero((grid.cells == grid.cells[0]).all(axis=1))[1:]
    recurring = (grid.rows(np.delete(np.arange(len(grid.cells)), repeats))).recurring(0)
    if len(set(first)) < len(first) and (recurring or all(map(WHOLE_NUMBER.fullmatch, first))):
        return False
    # pandas writes the names 0, 1, ... above an array.
    numbered = len(first) > 2 and first == list(map(str, range(len(first))))
    if recurring > 2 / 3 and not numbered:
        return False
    if recurring == 1 or (recurring > 1 / 3 and not numbered) or len(repeats):
        raise csv.Error(
            f"line {grid.lines[0]} may be the column names or data, as its cells occur again "
            "below: remove any repeated header, or say which (header=, --header, --no-header)"
        )
    if len(first) > 2 and len(grid.cells) > 20 and not grid.recurring(1) and grid.recurring(2):
        raise csv.Error(
            f"lines {grid.lines[0]} and {grid.lines[1]} both look like column names: "
            "keep one, or say that the first is the header (header=True, --header)"
        )
    return True


def _names(grid: Grid) -> list[str]:
    names = [grid.texts[cell] or f"column {i}" for i, cell in enumerate(grid.cells[0], start=1)]
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise csv.Error(f"line {grid.lines[0]} names {times} columns {name!r}")
    return names


def _column(texts: list[str], cells: NDArray[np.int32], missing: set[str]) -> Column:
    used, indices = distinct(cells)
    values: list[Any] = [None if texts[cell] in missing else texts[cell] for cell in used]
    if all(value is None or WHOLE_NUMBER.fullmatch(value) for value in values):
        values = [value and int(value.removesuffix(".0")) for value in values]
    return recode(values, indices, missing)
