"""Times the methods of extension, with the weights in memory.

Without FILES it times generated instances: the paper's, larger ones, wider ones and hubs.
"""

import random
import resource
import time
from collections.abc import Callable
from functools import partial

import click
from margmap.decomposable import Graph, Problem, extend, random_problem, read


def hub_problem(degree: int, n: int) -> Problem:
    chance = random.Random(0)
    edges = [(0 if v <= degree else chance.randrange(1, v), v) for v in range(1, n)]
    return Problem.from_function(Graph(n, 2, edges), lambda *_: chance.randint(-100, 100))


GENERATED: list[tuple[str, Callable[[], Problem], int | None]] = [
    *((f"k=2 n={n}", partial(random_problem, n), None) for n in (16, 40, 160)),
    ("k=2 n=1000", partial(random_problem, 1000, max_length=8), 8),
    *((f"k={k} n=80", partial(random_problem, 80, k), None) for k in (1, 3, 5)),
    *((f"hub {d} n={n}", partial(hub_problem, d, n), None) for d, n in ((14, 40), (22, 40))),
    ("hub 200 n=300", partial(hub_problem, 200, 300), None),
    ("k=2 n=640", partial(random_problem, 640), None),
    ("k=2 n=10000", partial(random_problem, 10_000, max_length=8), 8),
]


@click.command(help=__doc__)
@click.argument("files", nargs=-1)
@click.option("--method", "methods", multiple=True, default=["greedy", "auto"])
@click.option("--strengthened/--printed", default=True)
@click.option("--time-limit", default=60.0)
@click.option("--only", default="", help="Only the instances whose name contains this.")
def main(
    files: list[str], methods: list[str], strengthened: bool, time_limit: float, only: str
) -> None:
    print("instance\tl_max\tload s\tmethod\tseconds\tstatus\tweight\tbound\tpeak MB so far")
    for name, load, limit in [(file, partial(read, file), None) for file in files] or GENERATED:
        if only in name:
            started = time.perf_counter()
            problem = load()
            loading = time.perf_counter() - started
            for method in methods:
                best = extend(problem, method, limit, time_limit, strengthened=strengthened)
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
                timing = (f"{loading:.3f}", best.method, f"{best.seconds:.4f}", best.status)
                bounds = (f"{best.weight:.9g}", f"{best.upper_bound:.9g}")
                print(name, limit, *timing, *bounds, peak, sep="\t", flush=True)


if __name__ == "__main__":
    main()
