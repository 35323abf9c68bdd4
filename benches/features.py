"""Times each feature around the solver on a small, a usual and a ten times larger input.

    python benches/features.py [TEXT ...]

The models are random Bayesian networks of treewidth 3 with two to five states, and the tables are
drawn from them with a tenth of the cells removed. With TEXT, only the features that contain it.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import margmap as mm
import numpy as np
import pandas as pd
import polars as pl

Timed = Iterator[tuple[str, Callable[[], Any]]]

MODEL_SIZES = (10, 1_000, 10_000)
TABLE_SIZES = (10, 10_000, 100_000)
COLUMNS = 100


def network(size: int) -> mm.Model:
    random = np.random.default_rng(size)
    counts = random.integers(2, 6, size)
    families: list[list[int]] = []
    for child in range(size):
        host = families[random.integers(child) if child > 3 else -1] if child else []
        families.append([*random.permutation(host)[:3].astype(int), child])
    states = {f"x{v}": [f"state{k}" for k in range(count)] for v, count in enumerate(counts)}
    tables = [
        (
            [f"x{v}" for v in family],
            random.dirichlet(np.ones(counts[family[-1]]), counts[family[:-1]]),
        )
        for family in families
    ]
    return mm.Model(states, tables, bayesian=True)


def command(*words: Any) -> Callable[[], Any]:
    line = [sys.executable, "-m", "margmap", *words]
    return partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL)


def on_models(size: int, scratch: Path) -> Timed:
    model = network(size)
    evidence = {name: states[0] for name, states in list(model.states.items())[::-5]}
    yield "Model()", partial(mm.Model, model.states, model.factors, bayesian=True)
    for extension in ("bif", "xmlbif", "net", "xdsl", "bif.gz"):
        model.write(path := scratch / f"model.{extension}")
        yield f"write {extension}", partial(model.write, path)
        yield f"read {extension}", partial(mm.read, path)
    yield "marginals", partial(model.marginals, evidence)
    yield "log_evidence", partial(model.log_evidence, evidence)
    yield "mpe", partial(model.mpe, evidence)
    yield "sample 100", partial(model.sample, 100, evidence)
    yield "margmap solve --task mar", command("solve", scratch / "model.bif", "--task", "mar")
    yield "margmap convert", command("convert", scratch / "model.bif", scratch / "copy.net")


def on_tables(rows: int, scratch: Path) -> Timed:
    model = network(COLUMNS)
    frame = pd.DataFrame(model.sample(rows))
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    files = scratch / "model.bif", scratch / "table.csv"
    model.write(files[0])
    frame.to_csv(files[1], index=False)
    yield "sample", partial(model.sample, rows)
    yield "impute, pandas text", partial(model.impute, frame)
    yield "impute, pandas categories", partial(model.impute, frame.astype("category"))
    yield "impute, Polars text", partial(model.impute, pl.read_csv(files[1]))
    yield "predict 5, pandas text", partial(model.predict, frame, model.variables[::20])
    yield "log_likelihood, pandas text", partial(model.log_likelihood, frame)
    yield "margmap impute", command("impute", *files)
    yield "margmap predict", command("predict", *files, "--targets", "x0,x20,x40")


def seconds(run: Callable[[], Any]) -> float:
    """The best of as many runs as start within a third of a second."""
    times: list[float] = []
    while sum(times) < 0.3:
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return min(times)


def main() -> None:
    for unit, features, sizes in (
        ("variables", on_models, MODEL_SIZES),
        ("rows", on_tables, TABLE_SIZES),
    ):
        times: dict[str, list[float]] = {}
        with tempfile.TemporaryDirectory() as scratch:
            for size in sizes:
                for name, run in features(size, Path(scratch)):
                    if any(text in name for text in sys.argv[1:] or [""]):
                        times.setdefault(name, []).append(seconds(run))
        print(f"\n| ms for this many {unit} |", *(f"{size:,} |" for size in sizes))
        print("|---|" + "--:|" * len(sizes))
        for name, row in times.items():
            print(
                f"| {name} |", *(f"{float(f'{1000 * each:.3g}'):,g} |" for each in row), flush=True
            )


if __name__ == "__main__":
    main()
