import margmap as mm
import numpy as np
import pytest


@pytest.fixture
def garden():
    """A small Bayesian network with a zero in it: a dry day never wets the lawn by itself."""
    variables = {
        "season": ["spring", "summer", "autumn"],
        "rain": ["no", "yes"],
        "sprinkler": ["off", "on"],
        "lawn": ["dry", "wet"],
        "path": ["dry", "wet"],
    }
    tables = [
        (["season"], [0.3, 0.45, 0.25]),
        (["season", "rain"], [[0.6, 0.4], [0.9, 0.1], [0.3, 0.7]]),
        (["season", "sprinkler"], [[0.7, 0.3], [0.2, 0.8], [0.95, 0.05]]),
        (["rain", "sprinkler", "lawn"], [[[1, 0], [0.1, 0.9]], [[0.2, 0.8], [0.01, 0.99]]]),
        (["rain", "path"], [[0.97, 0.03], [0.15, 0.85]]),
    ]
    return mm.Model(variables, tables, bayesian=True)


@pytest.fixture(scope="session")
def random_model():
    """Makes a model from a seed, Bayesian if that is even, and gives it with its joint table."""

    def make(seed, size=None, most_parents=3, counts=(1, 2, 2, 3, 3)):
        random = np.random.default_rng(seed)
        size = size or int(random.integers(1, 8))
        states = random.choice(counts, size)
        bayesian, zeros = seed % 2 == 0, random.choice([0, 0.3])
        order, factors = random.permutation(size), []
        for place in range(size):
            others = order[:place] if bayesian else np.delete(order, place)
            scope = [*random.permutation(others)[: random.integers(most_parents + 1)], order[place]]
            scope = scope if bayesian or random.random() < 0.8 else scope[:-1]
            table = np.array(random.random(states[scope]) * (random.random(states[scope]) >= zeros))
            table[(..., 0) if scope else ()] += 0.05
            factors.append((scope, table / table.sum(-1, keepdims=True) if bayesian else 3 * table))
        joint = np.ones(states)
        for scope, table in factors:
            joint = np.einsum(joint, range(size), table, scope, range(size))
        variables = {f"v{v}": [f"s{k}" for k in range(count)] for v, count in enumerate(states)}
        named = [([f"v{v}" for v in scope], table) for scope, table in factors]
        return mm.Model(variables, named, bayesian), joint

    return make


@pytest.fixture(scope="session")
def lattice():
    """Makes a square Markov network. From a side of about 40 it is beyond any exact method."""

    def make(side):
        random, cells = np.random.default_rng(side), np.arange(side * side).reshape(side, side)
        edges = [
            pair
            for grid in (cells, cells.T)
            for pair in zip(grid[1:].flat, grid.flat, strict=False)
        ]
        return mm.Model(
            [2] * side**2, [(edge, np.exp(random.normal(size=(2, 2)))) for edge in edges]
        )

    return make


@pytest.fixture(scope="session")
def same_model():
    """Asserts that two Bayesian networks have the same names and the same tables."""

    def check(found, expected, tolerance=0):
        assert found.states == expected.states
        tables = {scope[-1]: (scope, values) for scope, values in found.factors}
        for scope, values in expected.factors:
            axes, table = tables[scope[-1]]
            assert np.abs(table.transpose(list(map(axes.index, scope))) - values).max() <= tolerance

    return check
