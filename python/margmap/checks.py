"""Refusing arguments of the wrong kind with a message that names them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

from margmap.errors import InvalidInput, MargmapError


def whole_number(name: str, value: Any, least: int = 0) -> int:
    """The value, capped at what the extension module can take."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InvalidInput(f"{name} must be a whole number, {least} or more, not {value!r}")
    return min(int(value), sys.maxsize)


@contextmanager
def refusing(expectation: str) -> Iterator[None]:
    """Turns a failed conversion into `InvalidInput`."""
    try:
        yield
    except MargmapError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"{expectation}: {error}") from error
