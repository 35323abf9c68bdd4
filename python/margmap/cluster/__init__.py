"""Spreading one hard query, or the rows of a table, over the workers of a Dask cluster."""

from importlib.util import find_spec

from margmap.errors import ClusterError

if find_spec("distributed") is None:
    raise ClusterError("a cluster needs Dask: pip install 'margmap[cluster]'")

from margmap.cluster.rows import answer_rows
from margmap.cluster.search import marginal_map

__all__ = ["answer_rows", "marginal_map"]
