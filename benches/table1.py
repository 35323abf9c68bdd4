"""Table 1 and Figure 2 of Pérez, Blum and Lozano (PGM 2018), with the paper's numbers alongside.

Each cell is "ours / the paper's", as a mean over generated instances with k = 2. The sizes are
those of the printed formulation. By default the exact programme finds the optima; `--method af`
gives them to CBC, as the paper gave them to CPLEX for up to an hour each.
"""

from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import click
from margmap import decomposable
from margmap.display import text_table


class Row(NamedTuple):
    variables: float
    constraints_1: float
    constraints_2: float
    constraints_3: float
    greedy: float
    weight: float
    seconds: float
    gap: float
    """In per cent of the weight."""
    apd: float
    """The weight's lead over greedy without a length limit, in per cent."""


Case = tuple[int, int | None]

# By n and l_max: variables, constraints (1) and (2), then weight, time, gap and APD for random
# weights and for BDe. The paper prints 1482 for the 741 pairs at n = 40.
PAPER = {
    (20, 2): (26, 26, 0, 665.36, 0.02, 0, -34, 237.54, 0.01, 0, -39),
    (20, 4): (176.06, 86.02, 180.08, 1098.94, 0.02, 0, 11, 573.93, 0.02, 0, 64),
    (20, 8): (552.98, 159.58, 786.8, 1190.28, 0.12, 0, 21, 737.81, 0.23, 0, 126),
    (20, 16): (653.64, 171, 965.28, 1199.3, 0.22, 0, 22, 747.12, 0.36, 0, 130),
    (20, None): (653.64, 171, 965.28, 1199.3, 0.23, 0, 22, 747.12, 0.4, 0, 130),
    (40, 2): (57.58, 57.58, 0, 1342.68, 0.02, 0, -40, 290.68, 0.01, 0, -40),
    (40, 4): (461, 216.48, 489.04, 2368.58, 0.05, 0, 7, 884.18, 0.04, 0, 136),
    (40, 8): (2255.92, 548.68, 3414.48, 2594.5, 0.9, 0, 17, 1257.55, 3.85, 0, 269),
    (40, 16): (4097.04, 738.2, 6717.68, 2629.02, 23.81, 0, 19, 1304.75, 330.92, 0.97, 284),
    (40, None): (4143.14, 741, 6804.28, 2629.02, 38.01, 0, 19, 1305.63, 319.49, 1.68, 284),
    (80, 2): (120.46, 120.46, 0, 2842.82, 0.01, 0, -38, 323.62, 0.01, 0, -31),
    (80, 4): (1054.26, 486.02, 1136.48, 4894.48, 0.08, 0, 7, 998.26, 0.04, 0, 147),
    (80, 8): (6839.56, 1526.08, 10626.96, 5414.08, 13.32, 0, 18, 1649.52, 168.36, 0.17, 333),
    (80, 16): (21666.51, 2923.66, 37484.98, 5443.2, 2033.88, 8.78, 19, 1838.99, 2924.95, 42.72, 385),  # noqa: E501
    (80, None): (24470.53, 3081, 42779.06, 5408.76, 1839.53, 10.69, 18, 1789.32, 2411.26, 53.88, 372),  # noqa: E501
    (160, 2): (250.4, 250.4, 0, 5785.18, 0.01, 0, -38, 316.26, 0.01, 0, -19),
    (160, 4): (2321.34, 1058, 2526.68, 9959.82, 0.16, 0, 7, 1107.13, 0.14, 0, 220),
    (160, 8): (17210.62, 3703.58, 27014.08, 10989.46, 1204.9, 0.44, 19, 2225.06, 779.55, 4.8, 592),
}  # fmt: skip
# By n: constraints (3), then greedy for random weights and for BDe.
PAPER_BY_N = {
    20: (39.4, 996.6, 394.75),
    40: (91.72, 2231.06, 514.57),
    80: (200.88, 4586.68, 472.6),
    160: (454.16, 9280.88, 395.17),
}
FAMILIES = {"Random weights": decomposable.random_problem, "BDeu": decomposable.bdeu_problem}
HEADINGS = ["n", "l_max", "Variables", "(1)", "(2)", "(3)", "Greedy", "Weight", "s", "Gap %", "APD"]
FORMATS = [".0f"] * 6 + [".3f", ".1f", ".0f"]


def printed_row(family: int, case: Case) -> Row:
    numbers, (forests, *greedy) = PAPER[case], PAPER_BY_N[case[0]]
    return Row(*numbers[:3], forests, greedy[family], *numbers[3 + 4 * family :][:4])


def measure(generate: Any, instances: int, largest: int, **options: Any) -> dict[Case, Row]:
    runs: dict[Case, list[Row]] = {case: [] for case in PAPER if case[0] <= largest}
    for n in (n for n in PAPER_BY_N if n <= largest):
        for seed in range(instances):
            problem = generate(n, seed=seed)
            greedy = decomposable.extend(problem, "greedy").weight
            for case in (case for case in runs if case[0] == n):
                sizes = decomposable.sizes(problem, case[1], strengthened=False)
                best = decomposable.extend(problem, max_length=case[1], **options)
                gap, apd = percent(best.upper_bound, best.weight), percent(best.weight, greedy)
                runs[case].append(Row(*sizes[:4], greedy, best.weight, best.seconds, gap, apd))
    return {case: Row(*map(mean, zip(*rows, strict=True))) for case, rows in runs.items()}


def percent(value: float, base: float) -> float:
    return 100 * (value / base - 1) if base else 0.0


def table(family: int, measured: dict[Case, Row]) -> str:
    lines = [HEADINGS]
    for case, row in measured.items():
        cells = zip(row, printed_row(family, case), FORMATS, strict=True)
        both = [f"{ours:{form}} / {theirs:{form}}" for ours, theirs, form in cells]
        lines.append([str(case[0]), str(case[1] or "none"), *both])
    return text_table(lines)


def draw(measured: dict[Case, Row], path: Path) -> None:
    """Figure 2, for random weights."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    weights, sizes = figure.subplots(1, 2)

    def curve(axes: Any, limit: int | None, field: str, label: str) -> None:
        cases = [case for case in measured if case[1] == limit]
        ns = [n for n, _ in cases]
        [line] = axes.plot(ns, [getattr(measured[case], field) for case in cases], label=label)
        theirs = [getattr(printed_row(0, case), field) for case in cases]
        axes.plot(ns, theirs, "o", color=line.get_color(), fillstyle="none")

    for limit in (2, 4, 8, 16, None):
        curve(weights, limit, "weight", f"AF({limit})" if limit else "EF")
    curve(weights, 2, "greedy", "Greedy")
    for field in Row._fields[:4]:
        curve(sizes, None, field, field.replace("_", " "))
    weights.set(xlabel="n", title="Mean weight")
    sizes.set(xlabel="n", title="Mean size of EF", yscale="log")
    weights.legend()
    sizes.legend()
    figure.suptitle("Lines: margmap. Circles: the paper.", fontsize="medium")
    figure.savefig(path, dpi=90)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--instances", default=50, help="For each n and family.")
@click.option("--largest", default=160, help="Leave out any larger n.")
@click.option("--method", type=click.Choice(["dp", "af"]), default="dp")
@click.option("--strengthened/--printed", default=True)
@click.option("--time-limit", default=3600.0, help="Seconds for each run.")
@click.option("--figure", type=Path, default="figure2.png")
def main(figure: Path, **options: Any) -> None:
    for family, (name, generate) in enumerate(FAMILIES.items()):
        measured = measure(generate, **options)
        click.echo(f"{name}\n{table(family, measured)}\n")
        if family == 0:
            draw(measured, figure)


if __name__ == "__main__":
    main()
