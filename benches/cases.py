"""Case lists, and running one case by margmap or by the reference solver.

A list is a tab-separated file with the columns `case`, `model`, `evidence` and `query`, whose paths
are relative to it. `best_known` and `upper_bound` are checked where they are given. A list without
`model` takes the missing columns from the `cases.tsv` beside it, and may fix `algorithm`, `ibound`
and `order` for both solvers.
"""

import csv
import gzip
import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import margmap as mm

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Case:
    folder: Path
    columns: dict[str, str]

    @property
    def name(self) -> str:
        return self.columns["case"]

    def path(self, column: str) -> Path | None:
        return self.folder / self.columns[column] if self.columns.get(column) else None

    def number(self, column: str) -> float | None:
        return float(self.columns[column]) if self.columns.get(column) else None

    def read(self) -> tuple[mm.Model, list[int], dict[int, int]]:
        evidence = self.path("evidence")
        return (
            mm.read(self.folder / self.columns["model"]),
            mm.read_query(self.folder / self.columns["query"]),
            mm.read_evidence(evidence) if evidence else {},
        )

    def solve(self, **options: Any) -> tuple[mm.Result, float]:
        """The result, and the seconds from reading the files to the answer."""
        started = time.perf_counter()
        model, query, evidence = self.read()
        if order := self.path("order"):
            options["order"] = mm.read_order(order)
        result = model.marginal_map(query, evidence, **options)
        return result, time.perf_counter() - started

    def contradicts(self, result: mm.Result) -> bool:
        """Whether the result's bounds miss the known ones."""
        lower, upper = self.number("best_known"), self.number("upper_bound")
        return (lower is not None and result.upper_bound < lower - TOLERANCE) or (
            upper is not None and result.lower_bound > upper + TOLERANCE
        )


def read_cases(path: Path) -> list[Case]:
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    if rows and "model" not in rows[0]:
        named = {case.name: case.columns for case in read_cases(path.with_name("cases.tsv"))}
        rows = [named[row["case"]] | row for row in rows]
    return [Case(path.parent, row) for row in rows]


@dataclass(frozen=True)
class ReferenceRun:
    """What `mmap-solver` printed. Its clock leaves out allocating the cache."""

    solved: bool
    seconds: float
    log_value: float | None
    nodes: int | None
    """AND nodes."""
    output: str


def run_reference(
    solver: Path, case: Case, arguments: Sequence[str], time_limit: float
) -> ReferenceRun:
    """Runs `mmap-solver` on plain copies of the case's files, with `arguments` such as `-a`."""
    _, _, evidence = case.read()
    with tempfile.TemporaryDirectory() as folder:
        model_path, evidence_path = Path(folder, "model.uai"), Path(folder, "model.evid")
        source = case.folder / case.columns["model"]
        text = source.read_bytes()
        model_path.write_bytes(gzip.decompress(text) if source.suffix == ".gz" else text)
        pairs = [number for pair in evidence.items() for number in pair]
        evidence_path.write_text(" ".join(map(str, [len(evidence), *pairs])) + "\n")
        command = [solver, "-f", model_path, "-x", evidence_path, "-M", case.path("query")]
        command += ["-s", "1", "-L", str(round(time_limit)), "-C", "2g", *arguments]
        if order := case.path("order"):
            command += ["-E", order]
        try:
            # It does not look at its own limit while it builds the heuristic.
            output = subprocess.run(
                list(map(str, command)), capture_output=True, text=True, timeout=time_limit + 10
            ).stdout
        except subprocess.TimeoutExpired:
            output = ""

    def field(pattern: str) -> str | None:
        found = re.search(pattern, output, re.MULTILINE)
        return found and found[1]

    solved = field(r"^Status:\s+(\w+)") == "success"
    value, nodes = field(r"^Solution:.*\((.*)\)"), field(r"^AND nodes:\s+(\d+)")
    seconds = field(r"^Time elapsed:\s+(\S+)")
    return ReferenceRun(
        solved=solved,
        seconds=float(seconds) if solved and seconds else time_limit,
        log_value=float(value) if value else None,
        nodes=int(nodes) if nodes else None,
        output=output,
    )
