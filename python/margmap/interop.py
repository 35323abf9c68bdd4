"""Models from and to pgmpy, pyAgrum and networkx, each imported only when it is asked for."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from margmap.errors import InvalidInput

if TYPE_CHECKING:
    from margmap.model import Model

Parts = tuple[dict[Any, Any], list[tuple[Any, Any]], bool]
"""The arguments of `Model`."""


def from_pgmpy(source: Any) -> Parts:
    bayesian = hasattr(source, "get_cpds")
    if not bayesian and not hasattr(source, "get_factors"):
        raise InvalidInput(f"expected a discrete pgmpy model, not {type(source).__name__}")
    tables = source.get_cpds() if bayesian else source.get_factors()
    states: dict[Any, list[Any]] = {}
    for table in tables:
        if not hasattr(table, "state_names"):
            raise InvalidInput(f"margmap takes discrete tables, not {type(table).__name__}")
        for name in table.variables[: 1 if bayesian else None]:
            states.setdefault(name, list(table.state_names[name]))
    factors = []
    for table in tables:
        scope, values = list(table.variables), np.asarray(table.values)
        for axis, name in enumerate(scope):
            own, declared = list(table.state_names[name]), states.get(name)
            if declared is None:
                raise InvalidInput(f"{name!r} has no table")
            if set(own) != set(declared):
                raise InvalidInput(f"{name!r} has the states {own} in one table, but {declared}")
            if own != declared:
                values = values.take([own.index(state) for state in declared], axis)
        # pgmpy has the child first.
        factors.append(
            ([*scope[1:], scope[0]], np.moveaxis(values, 0, -1)) if bayesian else (scope, values)
        )
    # A factor graph counts its factors among its nodes.
    nodes = [node for node in source.nodes() if not hasattr(node, "state_names")]
    for name in (name for name in nodes if name not in states):
        raise InvalidInput(f"{name!r} has no table")
    return dict.fromkeys(nodes) | states, factors, bayesian


def to_pgmpy(model: Model) -> Any:
    from pgmpy.factors.discrete import DiscreteFactor, TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork, DiscreteMarkovNetwork

    graph = to_networkx(model)
    target = DiscreteBayesianNetwork() if graph.is_directed() else DiscreteMarkovNetwork()
    target.add_nodes_from(model.variables)
    target.add_edges_from(list(graph.edges))
    for scope, values in model.factors if model.bayesian else _covering_factors(model):
        states = {name: list(model.states[name]) for name in scope}
        if model.bayesian:
            *parents, child = scope
            *sizes, size = values.shape
            columns = values.reshape(-1, size).T
            target.add_cpds(
                TabularCPD(child, size, columns, parents or None, sizes or None, states)
            )
        else:
            target.add_factors(DiscreteFactor(list(scope), values.shape, values, states))
    return target


def from_pyagrum(source: Any) -> Parts:
    kind = type(source).__name__
    if kind not in ("BayesNet", "MarkovRandomField"):
        raise InvalidInput(f"expected pyAgrum's BayesNet or MarkovRandomField, not {kind}")
    variables = [source.variable(node) for node in sorted(source.nodes())]
    states = {variable.name(): variable.labels() for variable in variables}
    if kind == "BayesNet":
        tables = [source.cpt(name) for name in states]
    else:
        tables = [source.factor(scope) for scope in source.factors()]
    # A tensor lists its fastest variable first, which in a conditional table is the child.
    factors = [(table.names[::-1], table.toarray()) for table in tables]
    return states, factors, kind == "BayesNet"


def to_pyagrum(model: Model) -> Any:
    import pyagrum

    target = pyagrum.BayesNet() if model.bayesian else pyagrum.MarkovRandomField()
    for name, states in model.states.items():
        target.add(pyagrum.LabelizedVariable(str(name), "", list(map(str, states))))
    if model.bayesian:
        for scope, values in model.factors:
            *parents, child = map(str, scope)
            for parent in reversed(parents):
                target.addArc(parent, child)
            target.cpt(child).fillWith(values.ravel().tolist())
        return target
    for scope, values in _covering_factors(model):
        table = target.addFactor(list(map(str, scope)))
        axes = [list(map(str, scope)).index(name) for name in table.names[::-1]]
        table.fillWith(values.transpose(axes).ravel().tolist())
    return target


def to_networkx(model: Model) -> Any:
    import networkx

    graph = networkx.DiGraph() if model.bayesian else networkx.Graph()
    graph.add_nodes_from((name, {"states": states}) for name, states in model.states.items())
    for scope in model.scopes:
        arcs = ((parent, scope[-1]) for parent in scope[:-1])
        graph.add_edges_from(arcs if model.bayesian else combinations(scope, 2))
    return graph


def _covering_factors(model: Model) -> list[tuple[tuple[Any, ...], Any]]:
    """The same product as the peers need it: no empty or repeated scope, no variable left out."""
    merged: dict[frozenset[Any], tuple[tuple[Any, ...], Any]] = {}
    for scope, values in model.factors:
        first, product = merged.get(frozenset(scope), (scope, 1.0))
        merged[frozenset(scope)] = first, product * values.transpose(list(map(scope.index, first)))
    _, constant = merged.pop(frozenset(), ((), 1.0))
    covered = frozenset().union(*merged)
    factors = list(merged.values())
    factors += [((v,), np.ones(len(s))) for v, s in model.states.items() if v not in covered]
    return [(scope, values * constant) for scope, values in factors[:1]] + factors[1:]
