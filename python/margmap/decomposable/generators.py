"""The paper's two families of instances."""

import random
from typing import TYPE_CHECKING

from margmap.checks import whole_number
from margmap.decomposable.problem import Graph, Problem
from margmap.errors import InvalidInput

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def random_graph(n: int, k: int = 2, seed: int = 0) -> Graph:
    """For k = 2 the paper's tree, Kruskal's on random weights. Otherwise each vertex joins all but
    one of a random earlier clique."""
    n, k = whole_number("n", n, least=1), whole_number("k", k, least=1)
    if k > n:
        raise InvalidInput(f"k must be from 1 to n = {n}, not {k}")
    chance = random.Random(whole_number("seed", seed))
    if k == 2:
        return Graph(n, k, _kruskal_tree(n, chance))
    names = chance.sample(range(n), n)
    cliques = [names[:k]]
    edges = [(names[i], names[j]) for i in range(k) for j in range(i)]
    for vertex in names[k:]:
        members = chance.sample(chance.choice(cliques), k - 1)
        edges += [(member, vertex) for member in members]
        cliques.append([*members, vertex])
    return Graph(n, k, edges)


def random_problem(n: int, k: int = 2, seed: int = 0, max_length: int | None = None) -> Problem:
    """A `random_graph`, with each weight a whole number drawn evenly from -100 to 100."""
    graph = random_graph(n, k, seed)
    draw = random.Random(f"weights {seed}").random
    return Problem.from_function(graph, lambda *_: int(201 * draw()) - 100, max_length)


def bdeu_problem(
    n: int,
    k: int = 2,
    seed: int = 0,
    max_length: int | None = None,
    *,
    rows: int = 500,
    states: int = 2,
) -> Problem:
    """A `random_graph`, weighed by BDeu on rows drawn from a network that contains it.

    The graph is directed away from a random vertex, each vertex is given random further parents
    until it has k, and each row of each table is drawn from a Dirichlet with parameter 0.5.
    """
    graph = random_graph(n, k, seed)
    rows, states = whole_number("rows", rows, least=1), whole_number("states", states, least=2)
    return Problem.from_table(graph, _sample(graph, rows, states, seed), max_length)


def _kruskal_tree(n: int, chance: random.Random) -> list[tuple[int, int]]:
    """Taking pairs by random weights is taking them in random order."""
    leaders = list(range(n))

    def leader(vertex: int) -> int:
        while leaders[vertex] != vertex:
            leaders[vertex] = leaders[leaders[vertex]]
            vertex = leaders[vertex]
        return vertex

    edges: list[tuple[int, int]] = []
    while len(edges) < n - 1:
        u, v = chance.randrange(n), chance.randrange(n)
        if leader(u) != leader(v):
            leaders[leader(u)] = leader(v)
            edges.append((u, v))
    return edges


def _sample(graph: Graph, rows: int, states: int, seed: int) -> "NDArray[np.int64]":
    import numpy as np

    chance = np.random.default_rng(seed)
    neighbours: list[list[int]] = [[] for _ in range(graph.n)]
    for u, v in graph.edges:
        neighbours[u].append(v)
        neighbours[v].append(u)
    table = np.zeros((rows, graph.n), dtype=np.int64, order="F")
    order: list[int] = []
    # Maximum cardinality search, with ties broken at random.
    earlier_neighbours = chance.random(graph.n)
    for _ in range(graph.n):
        vertex = int(earlier_neighbours.argmax())
        parents = {other for other in neighbours[vertex] if earlier_neighbours[other] < 0}
        while len(parents) < min(graph.k, len(order)):
            parents.add(order[chance.integers(len(order))])
        contexts = table[:, sorted(parents)] @ states ** np.arange(len(parents))
        chances = chance.dirichlet(np.full(states, 0.5), states ** len(parents))
        table[:, vertex] = (chance.random((rows, 1)) > chances.cumsum(1)[contexts, :-1]).sum(1)
        earlier_neighbours[neighbours[vertex]] += 1
        earlier_neighbours[vertex] = -np.inf
        order.append(vertex)
    return table
