"""What a worker holds for the length of one job, and how its tasks hear from the client.

A running Dask task cannot be cancelled, so each one asks `Post.watch` now and then whether to go
on. Both sides talk through the scheduler's metadata, and so neither waits for a dead worker.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import inf
from typing import Any

from distributed import Worker, WorkerPlugin, get_worker

from margmap import _core


class Stopped(Exception):
    """The task is no longer wanted."""


class Post(WorkerPlugin):
    """Dask gives a plugin to each worker once, and to any that joins later."""

    def __init__(self, name: str, model: _core.Model, poll_seconds: float) -> None:
        self.name, self.model, self.poll_seconds = name, model, poll_seconds
        self.floor = -inf
        self.running: set[str] = set()
        self.unwanted: set[str] = set()
        self.news: dict[str, tuple[float, float]] = {}
        self.is_over = False

    async def setup(self, worker: Worker) -> None:
        self.poller = asyncio.create_task(self._poll(worker))

    async def teardown(self, worker: Worker) -> None:
        self.is_over = True
        await self.poller

    def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
        # This is also how a task learns that its client has died.
        if finish == "cancelled" and key in self.running:
            self.unwanted.add(key)

    def watch(self, key: str, floor: float) -> float:
        """The value that a task must exceed."""
        if self.is_over or key in self.unwanted:
            raise Stopped
        return max(floor, self.floor)

    async def _poll(self, worker: Worker) -> None:
        while self.running or not self.is_over:
            await asyncio.sleep(0.005 if self.is_over else self.poll_seconds)
            if self.is_over or not self.running:
                continue
            with suppress(OSError):
                for key in list(self.news):
                    place = [self.name, "bounds", key]
                    await worker.scheduler.set_metadata(keys=place, value=self.news.pop(key))
                orders = await worker.scheduler.get_metadata(keys=[self.name, "orders"], default={})
                self.floor = orders.get("floor", self.floor)
                self.unwanted.update(orders.get("stop", ()))


def perform(
    job: str, key: str, work: Callable[..., Any], keywords: dict[str, Any], floor: float, *rest: Any
) -> Any:
    """Calls `work(model, keywords, report, *rest)`. Gives None if it is stopped with no result."""
    worker = get_worker()
    post = worker.plugins.get(job)
    if not isinstance(post, Post):
        return None

    def report(_seconds: float, lower: float, upper: float) -> None:
        post.news[key] = lower, upper

    defaults = {"threads": 1, "watch": partial(post.watch, key, floor)}
    if allowed := worker.memory_manager.memory_limit:
        # Dask pauses a worker at 80% of its limit, and later kills it.
        defaults["memory_limit"] = allowed // (2 * worker.state.nthreads)
    post.running.add(key)
    try:
        return work(post.model, defaults | keywords, report, *rest)
    except Stopped:
        return None
    finally:
        post.running.remove(key)
