"""Spread work over the cores, in order and with bounded memory."""

import gc
import multiprocessing
import operator
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from polyrl_hf.errors import PolyRLError, require_extra

T = TypeVar("T")
R = TypeVar("R")

_MOST_HELPERS, _TASKS_PER_HELPER = 8, 6

_job: Callable[[Any], Any]
_helpers = ContextVar[tuple[Callable[[Any], Any], int] | None]("helpers", default=None)
if sys.platform == "linux":  # any child, even one that a user's reward forks, would wait for its parent's helpers
    os.register_at_fork(after_in_child=lambda: _helpers.set(None))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def ordered_map(
    job: Callable[[T], R],
    batches: Iterable[T],
    workers: int | None = None,
    scheduler: str | None = None,
    *,
    worth_forking: int = 3,
) -> Iterator[tuple[T, R]]:
    """Each batch with its result, from local processes or from the Dask cluster at the address `scheduler`.

    Local workers are forked, so that they share loaded models and users' scripts need no `__main__` guard. Forking is
    only safe on Linux. Elsewhere, and for fewer batches than `worth_forking`, the work stays in this process.
    """
    workers = workers or cores()
    batches = iter(batches)
    first = list(islice(batches, worth_forking))
    if not scheduler and (workers == 1 or len(first) < worth_forking or sys.platform != "linux"):
        yield from ((batch, job(batch)) for batch in chain(first, batches))
        return
    pending: deque[tuple[T, Any]] = deque()
    with _cluster(job, scheduler) if scheduler else _processes(job, workers) as (submit, width):
        for batch in chain(first, batches):
            pending.append((batch, submit(batch)))
            if len(pending) > 4 * width:
                done, result = pending.popleft()
                yield done, result.result()
        yield from ((done, result.result()) for done, result in pending)


@contextmanager
def helpers(workers: int) -> Iterator[None]:
    """While this is open, `spread` has processes to work with. They last, because their caches are worth keeping."""
    if workers == 1 or _helpers.get() or sys.platform != "linux" or multiprocessing.current_process().daemon:
        yield
        return
    with _processes(_map, min(workers, _MOST_HELPERS)) as pool:
        token = _helpers.set(pool)
        try:
            yield
        finally:
            _helpers.reset(token)


def spread(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`map`, for a pure function that can be pickled. RDKit holds Python's lock, so threads would not help."""
    if not (pool := _helpers.get()) or len(items) < 2:
        return _map((function, items))
    submit, width = pool
    tasks = [submit((function, part)) for part in batched(items, -(-len(items) // (_TASKS_PER_HELPER * width)))]
    return [result for task in tasks for result in task.result()]


def _map(task: tuple[Callable[[T], R], Sequence[T]]) -> list[R]:
    return list(map(*task))


@contextmanager
def _processes(job: Callable[[Any], Any], workers: int) -> Iterator[tuple[Callable[[Any], Any], int]]:
    context = multiprocessing.get_context("fork")
    abandoned = context.RawValue("b")
    pool = ProcessPoolExecutor(workers, context, _start_worker, (job, os.getpid(), abandoned))
    try:
        yield (lambda batch: pool.submit(_run, batch)), workers
    except BrokenProcessPool:
        raise PolyRLError("A worker process was killed, perhaps for lack of memory.") from None
    except BaseException:
        abandoned.value = True  # a job may have hours to go
        raise
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _cluster(job: Callable[[Any], Any], scheduler: str) -> Iterator[tuple[Callable[[Any], Any], int]]:
    require_extra("distributed", "dask", "A scheduler")
    from distributed import Client

    with Client(scheduler, timeout=20, set_as_default=False) as client:
        client.wait_for_workers(1, timeout=60)
        shared = client.scatter(job, broadcast=True, hash=False)
        yield partial(client.submit, operator.call, shared, pure=False), sum(client.nthreads().values())


def _start_worker(job: Callable[[Any], Any], parent: int, abandoned: Any) -> None:
    from threadpoolctl import threadpool_limits

    global _job
    _job = job
    gc.freeze()  # or the collector would copy every page that is shared with the parent
    os.environ["OMP_NUM_THREADS"] = "1"  # for libraries that the job has yet to load
    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with, args=(parent, abandoned), daemon=True).start()


def _leave_with(parent: int, abandoned: Any) -> None:
    """A worker whose parent was killed would otherwise wait for ever, and hold the output folder's lock."""
    while os.getppid() == parent and not abandoned.value:
        time.sleep(0.5)
    os._exit(1)


def _run(batch: Any) -> Any:
    return _job(batch)
