"""Solves a list of cases, checks the values, and prints the ratios to the reference solver.

A list with an `algorithm` column compares engines: both solvers follow its order and i-bound, and
margmap does not presolve. Any other compares margmap's defaults with the reference at the case's
`reference_setting`. Times run from reading the files to the answer. The output is Markdown.
"""

import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import click
import margmap as mm
from cases import Case, read_cases, run_reference

SLOW_SECONDS = 1.0
REFERENCE_NAMES = {"aobf": "aobf2"}
CLOCK_STEP = 0.01
"""The reference prints hundredths of a second."""


class Timing(NamedTuple):
    result: mm.Result
    seconds: float
    reference: float | None


def reference_arguments(case: Case) -> list[str] | None:
    """None for a case that the reference is known not to solve."""
    setting = case.columns.get("reference_setting", "")
    if "algorithm" in case.columns:
        algorithm, ibound = case.columns["algorithm"], case.columns["ibound"]
    elif setting == "join tree":
        return ["-a", "yuan", "-H", "jt", "-N"]
    elif setting.startswith("unsolved"):
        return None
    else:
        algorithm, ibound = (setting or "rbfaoo i=18").split(" i=")
    return ["-a", REFERENCE_NAMES.get(algorithm, algorithm), "-H", "wmb-mm", "-i", ibound]


def group(case: Case) -> str:
    seconds = case.number("reference_seconds")
    if "algorithm" in case.columns:
        return case.columns["algorithm"]
    if seconds is None:
        return "other" if reference_arguments(case) else "unsolved"
    return "slow" if seconds >= SLOW_SECONDS else "quick"


def solve(case: Case, repeats: int, options: dict[str, Any]) -> tuple[mm.Result, float]:
    """With the median time of several runs, unless the first is long."""
    if "algorithm" in case.columns:
        algorithm, ibound = case.columns["algorithm"], int(case.columns["ibound"])
        options = options | {"algorithm": algorithm, "ibound": ibound, "presolve": False}
    result, seconds = case.solve(**options)
    more = [case.solve(**options)[1] for _ in range(repeats - 1 if seconds < SLOW_SECONDS else 0)]
    return result, statistics.median([seconds, *more])


def print_row(*cells: object) -> None:
    click.echo("| " + " | ".join(map(str, cells)) + " |")


def summarise(name: str, timings: list[Timing]) -> None:
    proved = sum(timing.result.status == mm.Status.OPTIMAL for timing in timings)
    mean = statistics.geometric_mean(timing.seconds for timing in timings)
    line = f"{name}: proved {proved} of {len(timings)}, geometric mean {1000 * mean:.1f} ms"
    if ratios := [timing.reference / timing.seconds for timing in timings if timing.reference]:
        line += (
            f", {statistics.geometric_mean(ratios):.1f}x the reference, least {min(ratios):.1f}x"
        )
    click.echo(line)


def draw(timings: list[Timing], path: Path) -> None:
    """Both solvers' times, case by case."""
    import matplotlib.pyplot as plt

    points = [(timing.reference, timing.seconds) for timing in timings if timing.reference]
    figure, axes = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
    left, right = CLOCK_STEP / 2, 2 * max(theirs for theirs, _ in points)
    top = 10 * max(ours for _, ours in points)
    for ratio in (1, 10, 100, 1000):
        end = min(right, top * ratio)
        axes.plot([left, end], [left / ratio, end / ratio], color="0.8", linewidth=1, zorder=0)
        label = f"{ratio}x faster" if ratio > 1 else "equal"
        at = max(left, 5e-4 * ratio)
        axes.annotate(
            label, (at, at / ratio), (12, 2), textcoords="offset points", color="0.4", size=9
        )
    axes.scatter(*zip(*points, strict=True), s=22)
    axes.set(xscale="log", yscale="log", xlim=(left, right), ylim=(5e-4, top))
    axes.set(xlabel="reference solver at its best setting (s)", ylabel="margmap, no options (s)")
    axes.set_title(f"Time to prove {len(points)} marginal MAP cases, one thread", size=11)
    figure.savefig(path, dpi=120)


@click.command(help=__doc__)
@click.argument("case_list", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--reference", type=click.Path(exists=True, path_type=Path), help="mmap-solver.")
@click.option("--only", multiple=True, help="A part of a case's name, slow, quick or unsolved.")
@click.option("--time-limit", default=60.0, show_default=True)
@click.option("--memory-limit")
@click.option("--threads", default=1, show_default=True)
@click.option("--repeats", default=3, show_default=True)
@click.option("--without", multiple=True, help="A technique to leave out, or presolve.")
@click.option("--plot", type=click.Path(path_type=Path), help="Draw the times, with --reference.")
def main(
    case_list: Path,
    reference: Path | None,
    only: tuple[str, ...],
    repeats: int,
    without: tuple[str, ...],
    plot: Path | None,
    **options: Any,
) -> None:
    options["presolve"] = "presolve" not in without
    options["without"] = [technique for technique in without if technique != "presolve"]
    groups: dict[str, list[Timing]] = defaultdict(list)
    wrong = []
    columns = ["Value", "Gap", "ms", "AND nodes", "Reference ms", "Its AND nodes", "Ratio"]
    print_row("Case", "Group", *columns)
    print_row("---", "---", *["--:"] * len(columns))
    for case in read_cases(case_list):
        if only and not any(text in case.name or text == group(case) for text in only):
            continue
        result, seconds = solve(case, repeats, options)
        theirs, cells = None, ["", "", ""]
        if reference and (arguments := reference_arguments(case)):
            run = run_reference(reference, case, arguments, options["time_limit"])
            theirs, more = max(run.seconds, CLOCK_STEP), "" if run.solved else ">"
            cells = [
                f"{more}{1000 * theirs:.0f}",
                f"{run.nodes or ''}",
                f"{more}{theirs / seconds:.1f}",
            ]
        gap = result.upper_bound - result.lower_bound
        proof = "proved" if result.status == mm.Status.OPTIMAL else f"{gap:.2f}"
        value, nodes = f"{result.lower_bound:.6f}", result.stats.and_nodes
        print_row(case.name, group(case), value, proof, f"{1000 * seconds:.1f}", nodes, *cells)
        groups[group(case)].append(Timing(result, seconds, theirs))
        if case.contradicts(result):
            wrong.append(case.name)
    click.echo()
    for name, timings in groups.items():
        summarise(name, timings)
    if plot and reference:
        draw([timing for timings in groups.values() for timing in timings], plot)
    if wrong:
        raise click.ClickException(f"the known bounds are contradicted on {', '.join(wrong)}")


if __name__ == "__main__":
    main()
