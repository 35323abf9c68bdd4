"""Giving a job to a CBC process, and stopping it on time."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from typing import IO, cast

from margmap.decomposable.worker import Job, Report
from margmap.errors import MargmapError

INTERRUPT_GRACE_SECONDS = 0.15
"""How long CBC has to hand over its best solution after Ctrl-C."""
DEADLINE_GRACE_SECONDS = 0.5
MAX_REUSED_VARIABLES = 10_000
"""A process that has solved more is ended, to give its memory back."""

_LAUNCH = f"import sys; sys.path[:] = sys.argv[1:]; import {Job.__module__} as w; w.serve()"
# By the process that started them: a fork must not share its parent's.
_idle: dict[int, list["subprocess.Popen[bytes]"]] = defaultdict(list)


def solve(job: Job) -> tuple[Report, KeyboardInterrupt | None]:
    """What CBC found by the deadline, and the interrupt that cut it short, if one did."""
    process = _take_process()
    jobs, reports = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
    latest, ended = Report(), threading.Event()

    def send(message: Job | None) -> None:
        pickle.dump(message, jobs)
        jobs.flush()

    def converse() -> None:
        nonlocal latest
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            send(job)
            while not latest.final:
                report = pickle.load(reports)
                latest = report._replace(upper_bound=min(report.upper_bound, latest.upper_bound))
        ended.set()

    listener = threading.Thread(target=converse, daemon=True)
    interrupt = None
    try:
        listener.start()
        while not ended.wait(0.02) and time.time() < job.deadline + DEADLINE_GRACE_SECONDS:
            pass
    except KeyboardInterrupt as raised:
        interrupt = raised
        if latest.sizes:
            with suppress(OSError):
                send(None)
            ended.wait(INTERRUPT_GRACE_SECONDS)
    finally:
        small = len(job.formulation.variables) <= MAX_REUSED_VARIABLES
        if latest.final and small and not interrupt:
            _idle[os.getpid()].append(process)
        else:
            process.kill()
            ended.wait(1)
            _close(process)
    if latest.failure:
        raise MargmapError(f"python-mip could not run CBC: {latest.failure}")
    return latest, interrupt


def _take_process() -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        while (process := _idle[os.getpid()].pop()).poll() is not None:
            _close(process)
        return process
    # In a session of its own, it does not hear the terminal's Ctrl-C.
    return subprocess.Popen(
        [sys.executable, "-c", _LAUNCH, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )


def _close(process: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


@atexit.register
def _close_idle() -> None:
    for process in _idle.pop(os.getpid(), []):
        _close(process)
