"""The rows of a table, a batch a task."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from margmap import _core
from margmap.cluster.job import start
from margmap.errors import LimitReached

BATCHES_A_SLOT = 4
MOST_CELLS = 1 << 20
"""Of one batch, which passes through the scheduler."""

Answers = tuple[NDArray[np.float64], NDArray[np.int32]]


def answer_rows(
    client: Any,
    model: _core.Model,
    rows: int,
    variables: list[int],
    codes: NDArray[np.int32],
    targets: list[int] | None,
    limits: Mapping[str, Any],
) -> Answers:
    """As `_core.answer_rows`, on a cluster."""
    columns = codes.reshape(len(variables), rows)
    with start(client, model, limits) as job:
        count = max(BATCHES_A_SLOT * job.slots, codes.size // MOST_CELLS + 1)
        batches = np.array_split(columns, max(1, min(count, rows)), axis=1)
        waiting = list(range(len(batches)))
        places: dict[str, int] = {}
        answers: dict[int, Answers] = {}
        while len(answers) < len(batches):
            if job.is_late:
                raise LimitReached("the exact answer needs more time than time_limit allows")
            while waiting and len(job.running) < 2 * job.slots:
                place = waiting.pop()
                places[job.submit(_answer, variables, batches[place], targets)] = place
            for key, answer in job.wait():
                if answer is None:
                    waiting.append(places[key])
                else:
                    answers[places[key]] = answer
    values, states = zip(*(answers[place] for place in range(len(batches))), strict=True)
    return np.concatenate(values), np.concatenate(states)


def _answer(
    model: _core.Model,
    limits: dict[str, Any],
    _report: object,
    variables: list[int],
    columns: NDArray[np.int32],
    targets: list[int] | None,
) -> Answers:
    # A copy, since what arrives in a message need not be aligned.
    return _core.answer_rows(model, columns.shape[1], variables, columns.flatten(), targets, limits)
