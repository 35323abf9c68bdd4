"""Proved marginal MAP in discrete graphical models, and tractable models from tables."""

from importlib import import_module
from typing import Any

from margmap._core import __version__
from margmap.errors import FileError, ImpossibleEvidence, InvalidInput, MargmapError

__all__ = ["FileError", "ImpossibleEvidence", "InvalidInput", "MargmapError", "__version__"]


def __getattr__(name: str) -> Any:
    # These import NumPy, which takes longer than a small query.
    if name == "decomposable":
        return import_module("margmap.decomposable")
    if name in ("learn", "LearnedModel"):
        return getattr(import_module("margmap.learning"), name)
    raise AttributeError(f"module 'margmap' has no attribute {name!r}")
