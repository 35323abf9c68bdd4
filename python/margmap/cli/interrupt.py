"""Ctrl-C at the command line, which keeps what was found."""

from collections.abc import Callable
from typing import TypeVar

Found = TypeVar("Found")


def until_interrupted(work: Callable[[], Found]) -> Found:
    """What `work` returns, or the result so far if Ctrl-C stops it and it has one."""
    try:
        return work()
    except KeyboardInterrupt as interrupt:
        if not hasattr(interrupt, "result"):
            raise
        found: Found = interrupt.result
        return found
