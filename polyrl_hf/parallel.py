"""Spread work over the cores, in order and with bounded memory."""

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_job: Callable[[Any], Any]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def ordered_map(job: Callable[[T], R], batches: Iterable[T], workers: int | None = None) -> Iterator[tuple[T, R]]:
    """Each batch with its result. One or two batches are not worth starting processes for.

    Workers are forked, so that they share loaded models and users' scripts need no `__main__` guard. Forking is only
    safe on Linux; elsewhere the work stays in this process.
    """
    workers = workers or cores()
    batches = iter(batches)
    first = list(islice(batches, 3))
    if workers == 1 or len(first) < 3 or sys.platform != "linux":
        yield from ((batch, job(batch)) for batch in chain(first, batches))
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (job,))
    pending: deque[tuple[T, Future[R]]] = deque()
    try:
        for batch in chain(first, batches):
            pending.append((batch, pool.submit(_run, batch)))
            if len(pending) > 2 * workers:
                done, result = pending.popleft()
                yield done, result.result()
        yield from ((done, result.result()) for done, result in pending)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(job: Callable[[Any], Any]) -> None:
    from threadpoolctl import threadpool_limits

    global _job
    _job = job
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run(batch: Any) -> Any:
    return _job(batch)
