"""Pictures of a run, a model and its marginals. They need `pip install margmap[plot]`.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from math import isfinite
from typing import Any

import numpy as np

from margmap.display import plain
from margmap.errors import InvalidInput
from margmap.model import Model
from margmap.names import Evidence
from margmap.result import Result

try:
    import matplotlib.pyplot as plt
    import networkx as nx
    from matplotlib.axes import Axes
    from matplotlib.patches import Patch
except ImportError as error:
    raise ImportError("plots need `pip install margmap[plot]`") from error

BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#8c8c8c"
FILLS = {"query": "#ffd27f", "evidence": "#a6d4f2", "both": "#b9e4c0", "other": "#f2f2f2"}
MOST_NODES = 1200
MOST_BARS = 600
CHARACTER_INCHES = 0.075
LINE_INCHES = 0.16
BEND_INCHES = 0.1


def bounds(result: Result, ax: Axes | None = None) -> Axes:
    """Both bounds of a run over time. Early bounds far from the answer run off the picture."""
    ax = ax or _new_axes(6.4, 4)
    end = (result.stats.seconds, result.lower_bound, result.upper_bound)
    seconds, lower, upper = np.array([*result.trace, end]).T
    ax.step(seconds, upper, where="post", color=ORANGE, label="upper bound")
    ax.step(seconds, lower, where="post", color=BLUE, label="best value found")
    ax.fill_between(seconds, lower, upper, step="post", color=GREY, alpha=0.15, linewidth=0)
    ax.plot([end[0]] * 2, end[1:], "o", color=BLUE, markersize=4)
    settled = min(np.searchsorted(seconds, 0.02 * end[0]), len(seconds) - 2)
    shown = [value for value in (*end[1:], lower[settled], upper[settled]) if isfinite(value)]
    if shown and (margin := 0.1 * (max(shown) - min(shown))):
        ax.set_ylim(min(shown) - margin, max(shown) + margin)
    ax.set(xlabel="seconds", ylabel="log value", title=f"Status: {result.status}", xlim=(0, None))
    ax.legend(frameon=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def marginals(
    distributions: Mapping[Any, Mapping[Any, float]],
    answer: Result | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A bar for each state of each variable. The states of `answer` are marked."""
    chosen = (answer and answer.assignment) or {}
    places: list[float] = []
    labels, lengths, marks = [], [], []
    for gaps, (name, distribution) in enumerate(distributions.items()):
        for state, probability in distribution.items():
            places.append(len(places) + 0.6 * gaps)
            labels.append(f"{plain(name)} = {plain(state)}")
            lengths.append(probability)
            marks.append(name in chosen and chosen[name] == state)
    _check_size(len(places), MOST_BARS, "bars; choose some with marginals(variables=...)")
    ax = ax or _new_axes(6.4, 1 + 0.24 * max(places, default=0))
    bars = ax.barh(places, lengths, color=[ORANGE if mark else BLUE for mark in marks])
    ax.bar_label(bars, fmt="%.3f", padding=3, fontsize=8)
    ax.set_yticks(places, labels, fontsize=9, parse_math=False)
    ax.set(xlim=(0, 1.1), ylim=(max(places, default=0) + 0.8, -0.8), xlabel="probability")
    ax.spines[["top", "right"]].set_visible(False)
    if any(marks):
        _legend(ax, {"in the joint answer": ORANGE})
    return ax


def network(
    model: Model,
    query: Iterable[Any] | Result = (),
    evidence: Evidence | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The model's graph with query and evidence marked. A result as `query` shows its states."""
    labels, roles = _describe(model, query, evidence)
    graph = model.to_networkx()
    return _draw(
        graph, {name: label.replace(" = ", "\n= ") for name, label in labels.items()}, roles, ax
    )


def clique_tree(
    model: Model,
    query: Iterable[Any] | Result = (),
    evidence: Evidence | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A junction tree of the model, with the cliques that hold query or evidence marked."""
    labels, roles = _describe(model, query, evidence)
    graph = model.to_networkx()
    graph = nx.moral_graph(graph) if model.bayesian else graph
    _, tree = nx.approximation.treewidth_min_fill_in(graph)
    for bag in list(tree):
        larger = next((other for other in tree[bag] if bag <= other), None)
        if larger is not None:
            nx.contracted_nodes(tree, larger, bag, self_loops=False, copy=False)
    order = {name: place for place, name in enumerate(model.variables)}
    texts, marks = {}, {}
    for bag in tree:
        held = {roles[name] for name in bag} - {"other"}
        marks[bag] = "both" if len(held) > 1 else next(iter(held), "other")
        texts[bag] = "\n".join(labels[name] for name in sorted(bag, key=order.__getitem__))
    return _draw(tree, texts, marks, ax)


def _describe(
    model: Model, query: Iterable[Any] | Result, evidence: Evidence | None
) -> tuple[dict[Any, str], dict[Any, str]]:
    """Each variable's label, with its state if it has one, and its role."""
    _check_size(len(model.variables), MOST_NODES, "variables")
    names = model._names
    states = (query.assignment or {}) if isinstance(query, Result) else {}
    asked = names.several(states if isinstance(query, Result) else query, "query")
    findings = names.findings(evidence)
    roles = dict.fromkeys(model.variables, "other")
    roles.update((model.variables[variable], "query") for variable in asked)
    roles.update((model.variables[v], "evidence") for found in findings for v, _ in found)
    states = states | {model.variables[v]: names.states[v][s] for v, s in findings.observed}
    labels = {name: plain(name) for name in model.variables}
    labels.update((name, f"{plain(name)} = {plain(state)}") for name, state in states.items())
    return labels, roles


def _draw(graph: Any, labels: dict[Any, str], roles: dict[Any, str], ax: Axes | None) -> Axes:
    lines = {node: label.split("\n") for node, label in labels.items()}
    widths = {node: CHARACTER_INCHES * max(map(len, text)) + 0.35 for node, text in lines.items()}
    height = LINE_INCHES * max(map(len, lines.values()), default=1) + 0.5
    layers = _layers(graph)
    routes = _route(graph, layers)
    widths |= {bend: BEND_INCHES for route in routes for bend in route[1:-1]}
    width = max((sum(widths[node] for node in layer) for layer in layers), default=1)
    places = _place(routes, layers, widths, width, height)
    ax = ax or _new_axes(max(width, 3) + 0.3, height * len(layers) + 0.5)
    boxes = {}
    for node in graph:
        x, y = places[node]
        box = {"boxstyle": "round,pad=0.3", "facecolor": FILLS[roles[node]], "edgecolor": GREY}
        text = ax.text(
            x, y, labels[node], ha="center", va="center", size=8, bbox=box, parse_math=False
        )
        boxes[node] = text.get_bbox_patch()
    for tail, *bends, head in routes:
        # It passes each layer straight down, beside the boxes.
        way = [
            (x, y + side * height)
            for x, y in map(places.__getitem__, bends)
            for side in (-0.25, 0.25)
        ]
        way.insert(0, places[tail])
        ax.plot(*zip(*way, strict=True), color=GREY, linewidth=1, zorder=2)
        style = "-|>" if graph.is_directed() else "-"
        arrow = {"arrowstyle": style, "color": GREY, "shrinkA": 0, "patchB": boxes[head]}
        ax.annotate("", places[head], way[-1], arrowprops=arrow, zorder=2, in_layout=False)
    ax.set(xlim=(0, width), ylim=(height * (len(layers) - 0.5), -height / 2))
    ax.set_axis_off()
    _legend(ax, {role: FILLS[role] for role in FILLS if role in set(roles.values()) - {"other"}})
    return ax


def _layers(graph: Any) -> list[list[Any]]:
    """Parents just above their children or, without directions, nodes by distance from a centre."""
    depths: dict[Any, int] = {}
    if graph.is_directed():
        for depth, generation in enumerate(nx.topological_generations(graph)):
            depths.update(dict.fromkeys(generation, depth))
        for node in reversed(list(depths)):
            depths[node] = min((depths[child] - 1 for child in graph[node]), default=depths[node])
    else:
        for node in (node for node in graph if node not in depths):
            *_, far = nx.single_source_shortest_path_length(graph, node)
            *_, longest = nx.single_source_shortest_path(graph, far).values()
            depths.update(nx.single_source_shortest_path_length(graph, longest[len(longest) // 2]))
    layers = defaultdict(list)
    for node, depth in depths.items():
        layers[depth].append(node)
    return [layers[depth] for depth in sorted(layers)]


def _route(graph: Any, layers: list[list[Any]]) -> list[list[Any]]:
    """Each edge as a path. It bends at a place of its own in every layer that it crosses."""
    depths = {node: depth for depth, layer in enumerate(layers) for node in layer}
    routes = []
    for tail, head in graph.edges:
        bends = [object() for _ in range(depths[tail] + 1, depths[head])]
        for depth, bend in enumerate(bends, depths[tail] + 1):
            layers[depth].append(bend)
        routes.append([tail, *bends, head])
    return routes


def _place(
    routes: list[list[Any]],
    layers: list[list[Any]],
    widths: dict[Any, float],
    width: float,
    height: float,
) -> dict[Any, tuple[float, float]]:
    """Spreads each layer evenly, in the order of its nodes' neighbours so that few edges cross."""
    xs: dict[Any, float] = {}
    steps = nx.Graph([step for route in routes for step in pairwise(route)])

    def pull(node: Any) -> float:
        known = [xs[other] for other in steps.adj.get(node, ()) if other in xs]
        return sum(known) / len(known) if known else width / 2

    for layer in (layers + layers[::-1]) * 3 + layers:
        layer.sort(key=pull)
        sizes = np.array([widths[node] for node in layer])
        sizes += (width - sizes.sum()) / len(layer)
        xs.update(zip(layer, (sizes.cumsum() - sizes / 2).tolist(), strict=True))
    return {node: (xs[node], row * height) for row, layer in enumerate(layers) for node in layer}


def _legend(ax: Axes, fills: dict[str, str]) -> None:
    if fills:
        keys = [Patch(facecolor=fill, edgecolor=GREY, label=name) for name, fill in fills.items()]
        ax.legend(handles=keys, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)


def _new_axes(width: float, height: float) -> Axes:
    ax: Axes = plt.subplots(figsize=(width, height), layout="constrained")[1]
    return ax


def _check_size(count: int, most: int, things: str) -> None:
    if count > most:
        raise InvalidInput(f"a plot has room for {most}, not {count} {things}")
