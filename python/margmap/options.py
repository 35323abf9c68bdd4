"""The options of a run, declared once for Python, the command line and its help."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypedDict

from margmap.result import Progress


class Limits(TypedDict, total=False):
    """What every question may spend. `None` keeps a default."""

    time_limit: Annotated[float | None, "Stop after this many seconds."]
    memory_limit: Annotated[
        str | int | None, "Bytes, or text such as 2G. By default, half of what is free."
    ]
    threads: Annotated[int | None, "The most threads to use. By default, one a core."]


class Spread(Limits, total=False):
    """For a question that a cluster can share. Memory and threads are then those of each task."""

    client: Annotated[Any | None, "Spread the work over the Dask cluster at this address."]
    """A `distributed.Client`, or the address of a scheduler."""


class Options(Spread, total=False):
    """The keywords of `marginal_map`, `mpe` and `log_evidence`. None is needed for a good run."""

    gap: Annotated[float | None, "Stop once the bounds are this close, in natural-log units."]
    best: Annotated[int | None, "Rank this many of the best assignments."]
    seed: Annotated[int | None, "Seeds the tie-breaking of orders and of dives."]
    algorithm: Annotated[str | None, "The search algorithm."]
    heuristic: Annotated[str | None, "The bound that guides the search."]
    ibound: Annotated[int | None, "The most variables in a mini-bucket."]
    iterations: Annotated[int | None, "The passes of WMB-JG."]
    optimise_weights: Annotated[bool | None, "Whether WMB-JG also optimises its weights."]
    order: Annotated[Sequence[Any] | None, "An elimination order, first eliminated first."]
    presolve: Annotated[bool | None, "Whether to simplify the problem before bounding it."]
    without: Annotated[Sequence[str] | None, "Leave out a part of the automatic strategy."]
    cache_limit: Annotated[str | int | None, "The most bytes for the search cache; 0 for none."]
    overestimation: Annotated[
        float | None, "How far RBFAOO follows a branch after it stops being the best."
    ]
    progress: Callable[[Progress], object] | bool | None
    """Called whenever a bound improves. True shows a live line if there is a terminal."""
