"""Proved marginal MAP in discrete graphical models, and tractable models from tables."""

from importlib import import_module
from typing import Any

from margmap._core import __version__
from margmap.errors import (
    ClusterError,
    DoubtfulValues,
    FileError,
    ImpossibleEvidence,
    InvalidInput,
    LimitReached,
    MargmapError,
    NamesLost,
)
from margmap.files import read_evidence, read_order, read_query
from margmap.marginals import Marginals
from margmap.model import Model, from_pgmpy, from_pyagrum, read
from margmap.result import Progress, Ranked, Result, Stats, Status

__all__ = [
    "ClusterError",
    "DoubtfulValues",
    "FileError",
    "ImpossibleEvidence",
    "InvalidInput",
    "LimitReached",
    "Marginals",
    "MargmapError",
    "Model",
    "NamesLost",
    "Progress",
    "Ranked",
    "Result",
    "Stats",
    "Status",
    "__version__",
    "from_pgmpy",
    "from_pyagrum",
    "read",
    "read_evidence",
    "read_order",
    "read_query",
]


def __getattr__(name: str) -> Any:
    # These import NumPy, which takes longer than a small query.
    if name in ("decomposable", "generate", "info", "plot"):
        return import_module(f"margmap.{name}")
    if name in ("learn", "LearnedModel"):
        return getattr(import_module("margmap.learning"), name)
    raise AttributeError(f"module 'margmap' has no attribute {name!r}")
