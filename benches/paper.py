"""Table 1 and Figures 3 to 5 of Marinescu, Dechter and Ihler (2015), on a case list.

    python benches/paper.py CASES.tsv --out FOLDER [--quick]

Every run is on one thread with presolve off. FOLDER gets runs.tsv, tables.md and three plots.
"""

import argparse
import csv
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf, isfinite
from pathlib import Path
from statistics import median
from typing import NamedTuple

import matplotlib.pyplot as plt
from cases import Case, read_cases
from margmap.info import describe
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

IBOUNDS = (4, 6, 10, 14, 18, 20)
AND_OR = ("AOBB-MM", "AOBF-MM", "RBFAOO-MM")
JOIN_GRAPH = ("AOBB-JG", "AOBF-JG", "RBFAOO-JG")
OR = ("BBBTi", "BBBTd", "A*")
# The nearest to the paper's own, for the quick mode.
QUICK_CASES = (
    *("gen-50-14-easy", "gen-50-20-easy", "gen-90-20-easy", "50-16-5-easy"),
    *("or_chain_4-hard", "or_chain_17-hard", "or_chain_18-hard", "or_chain_48-hard"),
    *("pedigree20-hard", "pedigree25-hard", "pedigree39-hard"),
)
COLOURS = ("#d55e00", "#0072b2", "#009e73")
MARKERS = ("s", "^", "o")


class Run(NamedTuple):
    case: str
    system: str
    ibound: int
    status: str
    seconds: float
    """Of CPU, without reading the files."""
    nodes: int
    sums: int

    @property
    def is_solved(self) -> bool:
        return self.status == "optimal"


Runs = dict[tuple[str, str, int], Run]


def measure(case: Case, system: str, ibound: int, time_limit: float, memory_limit: str) -> Run:
    algorithm, _, shifting = system.lower().replace("*", "star").partition("-")
    model, query, evidence = case.read()
    started = time.process_time()
    result = model.marginal_map(
        query,
        evidence,
        algorithm=algorithm,
        heuristic=f"wmb-{shifting}" if shifting else "mcte",
        ibound=ibound,
        presolve=False,
        threads=1,
        time_limit=time_limit,
        memory_limit=memory_limit,
    )
    seconds, stats = round(time.process_time() - started, 4), result.stats
    if case.contradicts(result):
        raise SystemExit(f"{case.name}: {system}({ibound}) contradicts the known bounds")
    nodes, sums = int(stats.or_nodes + stats.and_nodes), int(stats.sum_evaluations)
    return Run(case.name, system, ibound, str(result.status), seconds, nodes, sums)


def read_runs(path: Path) -> Runs:
    with path.open(newline="") as file:
        kinds = Run.__annotations__.values()
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    runs = (Run(*(kind(cell) for kind, cell in zip(kinds, row, strict=True))) for row in rows)
    return {run[:3]: run for run in runs}


def table(cases: Sequence[Case], systems: Sequence[str], runs: Runs, count: str) -> Iterator[str]:
    """Seconds and one count for each i-bound; `-` is out of time, and `oom` out of memory."""
    yield f"| case (n, m, k, w_c, w_u) | system | {' | '.join(f'i = {i}' for i in IBOUNDS)} |"
    yield "|---" * (2 + len(IBOUNDS)) + "|"
    for case in cases:
        facts = describe(*case.read())
        sizes = (facts.variables, facts.query_variables, facts.most_states)
        label = f"{case.name} {(*sizes, facts.constrained_width, facts.unconstrained_width)}"
        for system in systems:
            cells = [
                f"{run.seconds:.3f} s, {getattr(run, count):,}"
                if run.is_solved
                else {"memory_limit": "oom"}.get(run.status, "-")
                for run in (runs[case.name, system, ibound] for ibound in IBOUNDS)
            ]
            yield f"| {label} | {system} | {' | '.join(cells)} |"
            label = ""


def draw(ax: Axes, system: str, values: Sequence[float], solved: Sequence[bool]) -> None:
    """One line. The point of a run that did not finish is hollow: its true value is higher."""
    family = next(family for family in (AND_OR, JOIN_GRAPH, OR) if system in family)
    colour, marker = COLOURS[family.index(system)], MARKERS[family.index(system)]
    ax.plot(IBOUNDS, values, "-" if family is AND_OR else "--", color=colour, label=system)
    faces = [colour if is_solved else "white" for is_solved in solved]
    ax.scatter(IBOUNDS, values, marker=marker, c=faces, edgecolors=colour, zorder=3, clip_on=False)
    ax.set_xticks(IBOUNDS)
    ax.grid(True, alpha=0.3)


def one_case(case: Case, systems: Sequence[str], runs: Runs, field: str, label: str) -> Figure:
    figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    for system in systems:
        own = [runs[case.name, system, ibound] for ibound in IBOUNDS]
        draw(ax, system, [getattr(run, field) for run in own], [run.is_solved for run in own])
    ax.set_yscale("symlog" if field == "sums" else "log")
    ax.set_ylim(bottom=0 if field == "sums" else None)
    ax.set(xlabel="i-bound", ylabel=label, title=f"{case.name} (hollow: stopped at a limit)")
    figure.legend(loc="outside right center")
    return figure


def summary(cases: Sequence[Case], runs: Runs, time_limit: float) -> Figure:
    """Solved counts and median times for each folder of models and kind of query."""
    groups = defaultdict(list)
    for case in cases:
        kind = next((f"-{kind}" for kind in ("easy", "hard") if case.name.endswith(kind)), "")
        groups[(Path(case.columns["model"]).parent.name or "cases") + kind].append(case.name)
    size = (1.6 + 3 * len(groups), 5.5)
    figure, axes = plt.subplots(2, len(groups), figsize=size, layout="constrained", squeeze=False)
    for (group, names), (top, bottom) in zip(groups.items(), axes.T, strict=True):
        for system in AND_OR:
            own = [[runs[name, system, ibound] for name in names] for ibound in IBOUNDS]
            times = [[run.seconds if run.is_solved else inf for run in each] for each in own]
            draw(top, system, [sum(map(isfinite, each)) for each in times], [True] * len(times))
            medians = list(map(median, times))
            capped = [min(seconds, time_limit) for seconds in medians]
            draw(bottom, system, capped, list(map(isfinite, medians)))
        top.set(title=f"{group} ({len(names)})", ylim=(0, len(names)))
        top.yaxis.set_major_locator(MaxNLocator(integer=True))
        bottom.set(xlabel="i-bound", yscale="log")
    axes[0, 0].set_ylabel(f"solved in {time_limit:g} s")
    axes[1, 0].set_ylabel("median CPU seconds (hollow: unsolved)")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right center")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--quick", action="store_true", help="eleven cases and short runs")
    parser.add_argument("--time-limit", type=float, help="seconds a run: 60, or 1 if quick")
    parser.add_argument("--memory-limit", default="2G")
    parser.add_argument("--sums-case", help="for Figure 3: or_chain_4-hard, or _48 if quick")
    parser.add_argument("--time-case", default="or_chain_17-hard", help="for Figure 4")
    parser.add_argument("--resume", action="store_true", help="keep the runs that FOLDER has")
    given = parser.parse_args()
    time_limit = given.time_limit or (1 if given.quick else 60)
    cases = read_cases(given.cases)
    named = {case.name: case for case in cases}
    sums_name = given.sums_case or ("or_chain_48-hard" if given.quick else "or_chain_4-hard")
    sums_case, time_case = (named.get(name, cases[0]) for name in (sums_name, given.time_case))
    if given.quick:
        cases = [named[name] for name in QUICK_CASES if name in named] or cases[: len(QUICK_CASES)]

    given.out.mkdir(parents=True, exist_ok=True)
    log = given.out / "runs.tsv"
    runs = read_runs(log) if given.resume and log.exists() else {}
    wanted = [*((case, AND_OR) for case in cases), (sums_case, AND_OR + OR)]
    with log.open("w", newline="", buffering=1) as file:
        writer = csv.writer(file, delimiter="\t")
        writer.writerows([Run._fields, *runs.values()])
        for case, systems in [*wanted, (time_case, AND_OR + JOIN_GRAPH + OR)]:
            for key in ((case.name, system, i) for system in systems for i in IBOUNDS):
                if key not in runs:
                    runs[key] = measure(case, *key[1:], time_limit, given.memory_limit)
                    writer.writerow(runs[key])

    sections = {
        "Table 1: CPU time and nodes": table(cases, AND_OR, runs, "nodes"),
        "Figure 3: CPU time and sum evaluations": table([sums_case], AND_OR + OR, runs, "sums"),
        "Figure 4: CPU time and sum evaluations": table(
            [time_case], AND_OR + JOIN_GRAPH + OR, runs, "sums"
        ),
    }
    text = "\n".join(f"## {title}\n\n" + "\n".join(rows) + "\n" for title, rows in sections.items())
    (given.out / "tables.md").write_text(text)
    print(text)
    figures = {
        "sums": one_case(sums_case, AND_OR + OR, runs, "sums", "sum evaluations"),
        "time": one_case(time_case, AND_OR + JOIN_GRAPH, runs, "seconds", "CPU seconds"),
        "solved": summary(cases, runs, time_limit),
    }
    for name, figure in figures.items():
        figure.savefig(given.out / f"{name}.png", dpi=90)


if __name__ == "__main__":
    main()
