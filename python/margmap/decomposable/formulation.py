"""The paper's integer programme, as printed and strengthened.

There is one binary variable for each edge of interest. The constraints say that (1) an edge is
added once at most, (2) both its ends are adjacent to all of its separator, and (3) the edges due
to a separator make a forest among its components. EF has every edge of interest; AF has those up
to a length.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

MAX_SUBSET_DEGREE = 5
"""Strengthened, a separator with more components gets flows in place of a row for each subset."""


class Row(NamedTuple):
    """The sum of coefficient times variable is at most `most`, or equal to it."""

    terms: dict[int, int]
    most: int
    equal: bool = False


class Sizes(NamedTuple):
    """The numbers of variables and of constraints (1), (2) and (3)."""

    variables: int
    constraints_1: int
    constraints_2: int
    constraints_3: int
    flow_variables: int

    def __str__(self) -> str:
        flows = f" and {self.flow_variables} flows" if self.flow_variables else ""
        return "{} variables{flows}, {} + {} + {} constraints".format(*self, flows=flows)


@dataclass(frozen=True)
class Formulation:
    edges: list[tuple[int, int]]
    """The edges of the input graph."""
    separators: list[tuple[list[int], list[int]]]
    """Each separator's vertices, and the vertex of each component that is adjacent to them all."""
    variables: list[tuple[int, int, int, int, int, float]]
    """Each edge's ends, the index of its separator, the ends' components, and its weight."""
    strengthened: bool

    def sizes(self) -> Sizes:
        degrees = [len(heads) for _, heads in self.separators]
        flowing = [degree for degree in degrees if self._flows(degree)]
        return Sizes(
            len(self.variables),
            len(self._by_pair()),
            len(self._dependants()),
            sum(2**d - d - 1 for d in degrees if not self._flows(d))
            + sum(d * (d * (d - 1) // 2 + d - 1) for d in flowing),
            sum(d * (d - 1) ** 2 for d in flowing),
        )

    def forest_terms(self) -> int:
        """About how many terms constraints (3) have, with a flow counted by the memory it takes."""
        counts = Counter(variable[2] for variable in self.variables)
        degrees = (len(heads) for _, heads in self.separators)
        return sum(
            d * counts[s] + 50 * d**3 if self._flows(d) else counts[s] << (d - 2)
            for s, d in enumerate(degrees)
        )

    def rows(self) -> Iterator[Row]:
        """Every constraint. The flows are numbered on from the binary variables."""
        yield from (Row(_sum(uses), 1) for uses in self._by_pair().values())
        yield from self._faces_exist() if self.strengthened else self._edges_exist()
        yield from self._forests()

    def _flows(self, degree: int) -> bool:
        return self.strengthened and degree > MAX_SUBSET_DEGREE

    def _by_pair(self) -> dict[tuple[int, int], list[int]]:
        uses = defaultdict(list)
        for index, (u, v, *_) in enumerate(self.variables):
            uses[u, v].append(index)
        return uses

    def _dependants(self) -> dict[tuple[int, int, int], list[int]]:
        """The variables of each row (2), by its separator and the end not adjacent to all of it.

        Printed, each has a row of its own. Strengthened, those that lead into one component share
        a row, since only one of them can be chosen.
        """
        rows = defaultdict(list)
        for index, (u, v, separator, u_part, v_part, _) in enumerate(self.variables):
            heads = self.separators[separator][1]
            for end, part, other_part in ((u, u_part, v_part), (v, v_part, u_part)):
                if end != heads[part]:
                    rows[separator, end, other_part if self.strengthened else index].append(index)
        return rows

    def _edges_exist(self) -> Iterator[Row]:
        """As printed: k - 1 times an edge is at most the edges from its end to its separator."""
        uses, given = self._by_pair(), set(self.edges)
        for (separator, end, _), [index] in self._dependants().items():
            pairs = [(min(end, s), max(end, s)) for s in self.separators[separator][0]]
            terms = {use: -1 for pair in pairs for use in uses.get(pair, ())}
            yield Row({index: len(pairs), **terms}, len(given.intersection(pairs)))

    def _faces_exist(self) -> Iterator[Row]:
        """Strengthened: some chosen clique first makes the end and the separator complete."""
        makers = defaultdict(list)
        for index, (u, v, separator, *_) in enumerate(self.variables):
            members = self.separators[separator][0]
            clique = frozenset((u, v, *members))
            for left_out in members:
                makers[clique - {left_out}].append(index)
        for (separator, end, _), dependants in self._dependants().items():
            face = frozenset((end, *self.separators[separator][0]))
            yield Row(_sum(dependants) | dict.fromkeys(makers[face], -1), 0)

    def _forests(self) -> Iterator[Row]:
        between: list[dict[tuple[int, int], list[int]]]
        between = [defaultdict(list) for _ in self.separators]
        for index, (_, _, separator, u_part, v_part, _) in enumerate(self.variables):
            between[separator][min(u_part, v_part), max(u_part, v_part)].append(index)
        first_flow = len(self.variables)
        for (_, heads), joining in zip(self.separators, between, strict=True):
            if self._flows(len(heads)):
                for root in range(len(heads)):
                    yield from _flow_to(root, len(heads), joining, first_flow)
                    first_flow += (len(heads) - 1) ** 2
                continue
            for size in range(2, len(heads) + 1):
                for parts in combinations(range(len(heads)), size):
                    inside = (i for pair in combinations(parts, 2) for i in joining[pair])
                    yield Row(_sum(inside), size - 1)


def _flow_to(
    root: int, degree: int, joining: dict[tuple[int, int], list[int]], first_flow: int
) -> Iterator[Row]:
    """A forest can be directed so that each component has one edge out at most, and `root` none."""
    arcs = [(i, j) for i in range(degree) for j in range(degree) if i not in (root, j)]
    flows = {arc: index for index, arc in enumerate(arcs, first_flow)}
    for (i, j), edges in joining.items():
        both_ways = [flows[arc] for arc in ((i, j), (j, i)) if arc in flows]
        yield Row(_sum(edges) | dict.fromkeys(both_ways, -1), 0, equal=True)
    for i in range(degree):
        if i != root:
            yield Row(_sum(flows[i, j] for j in range(degree) if j != i), 1)


def _sum(variables: Iterable[int]) -> dict[int, int]:
    return dict.fromkeys(variables, 1)
