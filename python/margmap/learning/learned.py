"""A model with the structure and the score that learning found for it."""

from itertools import combinations
from typing import Any

from margmap import _core
from margmap.model import Model
from margmap.tables import Table

UNOBSERVED = "?"
"""The one state of a column whose cells are all missing."""


class LearnedModel(Model):
    """A Bayesian network over a table's columns whose graph, undirected, is decomposable."""

    cliques: list[tuple[Any, ...]]
    """The maximal cliques by column name, in an order with the running intersection property."""
    score: float
    """The structure's BDeu or BIC on the table, with any missing cells drawn from the model."""
    stopped_by: str | None
    """`time_limit` or `interrupted`, if either cut the search short."""

    def __init__(self, table: Table, learned: _core.decomposable.Learned) -> None:
        names, states = table.names, [each or (UNOBSERVED,) for each in table.states]
        factors = [
            ([names[v] for v in family], values.reshape([len(states[v]) for v in family]))
            for family, values in zip(learned.families, learned.tables, strict=True)
        ]
        super().__init__(dict(zip(names, states, strict=True)), factors, bayesian=True)
        self.cliques = [tuple(names[v] for v in clique) for clique in learned.cliques]
        self.score, self.stopped_by = learned.score, learned.halt

    @property
    def treewidth(self) -> int:
        """The size of the largest clique, less one. It is below the limit if no more paid."""
        return max(map(len, self.cliques)) - 1

    @property
    def edges(self) -> list[tuple[Any, Any]]:
        """The pairs of columns that share a clique."""
        pairs = (pair for clique in self.cliques for pair in combinations(clique, 2))
        return list(dict.fromkeys(pairs))
