"""The process that runs CBC. CBC swallows Ctrl-C and overruns its time limit, so it runs where it
can be killed.

Jobs arrive pickled on standard input, and None asks the one under way to stop. Each is answered
with reports on standard output, the last of them `final`.
"""

import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

from margmap.decomposable.formulation import Formulation, Sizes


class Job(NamedTuple):
    formulation: Formulation
    start: list[int]
    """The variables of a known solution."""
    deadline: float
    """By `time.time()`."""


class Report(NamedTuple):
    """What is known of a job so far."""

    sizes: Sizes | None = None
    upper_bound: float = inf
    chosen: list[int] | None = None
    proved: bool = False
    final: bool = False
    failure: str | None = None


def serve() -> None:
    reports = os.fdopen(os.dup(1), "wb")
    # CBC prints even when asked not to.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    stopping = threading.Event()

    def listen() -> None:
        try:
            while True:
                if (job := pickle.load(sys.stdin.buffer)) is None:
                    stopping.set()
                else:
                    jobs.put(job)
        finally:
            # The parent is gone.
            os._exit(0)

    def send(report: Report) -> None:
        pickle.dump(report, reports)
        reports.flush()

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            _solve(jobs.get(), send, stopping)
        except MemoryError:
            os._exit(1)
        except Exception as error:
            send(Report(final=True, failure=repr(error)))


def _solve(job: Job, send: Callable[[Report], None], stopping: threading.Event) -> None:
    sizes = job.formulation.sizes()
    send(Report(sizes))

    import mip

    weights = [variable[-1] for variable in job.formulation.variables]
    # CBC's tolerances are absolute, and it prunes better when weights are whole.
    largest = max(map(abs, weights))
    scale = 1.0 if largest <= 1e7 and all(map(float.is_integer, weights)) else largest / 1e6
    model = mip.Model(sense=mip.MAXIMIZE, solver_name=mip.CBC)
    model.verbose, model.threads, model.max_mip_gap = 0, 1, 0.0
    binaries = [model.add_var(f"x{i}", var_type=mip.BINARY) for i in range(sizes.variables)]
    variables = binaries + [model.add_var(f"f{i}") for i in range(sizes.flow_variables)]
    model.objective = mip.maximize(mip.LinExpr(binaries, [weight / scale for weight in weights]))
    for terms, most, equal in job.formulation.rows():
        members, sense = [variables[i] for i in terms], "=" if equal else "<"
        model.add_constr(mip.LinExpr(members, list(terms.values()), -most, sense))
    if job.start:
        start = set(job.start)
        model.start = [(binary, float(i in start)) for i, binary in enumerate(binaries)]

    def on_progress(event: Any) -> bool:
        if event.dual is not None and event.kind != "final":
            send(Report(sizes, event.dual * scale))
        return stopping.is_set() or time.time() > job.deadline

    # python-mip calls this from version 3 on.
    model.cbc_progress_callback = on_progress
    mip.cbc.cbc_set_parameter(model.solver, "progressInterval", "0.02")
    status = model.optimize(max_seconds=max(0.01, job.deadline - time.time()))
    if status in (mip.OptimizationStatus.OPTIMAL, mip.OptimizationStatus.FEASIBLE):
        chosen = [i for i, binary in enumerate(binaries) if binary.x > 0.5]
        proved = status == mip.OptimizationStatus.OPTIMAL
        bound = inf if model.objective_bound is None else model.objective_bound * scale
        send(Report(sizes, bound, chosen, proved, final=True))
    else:
        send(Report(sizes, final=True))
