"""A parallel `map` for pure-Python work, which threads can't speed up because of the global interpreter lock (GIL).

The workers are forked, so they start in milliseconds and inherit the function and its inputs. Only results are pickled.
Forking is unsafe in a program with arbitrary threads, and on macOS, so only our own entry points allow it, on Linux.
"""

import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import pairwise
from typing import TypeVar

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

# Minimum number of texts for which a worker that aligns or verifies them saves more time than it costs.
MIN_TEXTS_PER_PROCESS = 500
# With more processes, unpickling the results in the parent dominates.
MAX_PROCESS_COUNT = 8

_process_limit = ContextVar("process_limit", default=1)


@contextmanager
def allow_forking() -> Iterator[None]:
    """Let `map_in_processes` use the available cores within the block, if the platform is Linux."""
    core_count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    token = _process_limit.set(min(core_count, MAX_PROCESS_COUNT))
    try:
        yield
    finally:
        _process_limit.reset(token)


def get_process_limit() -> int:
    """Return the maximum number of processes that `map_in_processes` uses, including the calling one."""
    return _process_limit.get()


def map_in_processes(
    function: Callable[[ItemT], ResultT], items: Sequence[ItemT], min_chunk_size: int = MIN_TEXTS_PER_PROCESS
) -> list[ResultT]:
    """Return `list(map(function, items))`, or raise the exception of the first item that fails.

    :param function: Must have no side effects, because those in a worker are lost.
    :param min_chunk_size: Minimum number of items per process.
    """
    chunk_count = max(1, min(get_process_limit(), len(items) // min_chunk_size))
    bounds = [len(items) * index // chunk_count for index in range(chunk_count + 1)]
    first_chunk, *other_chunks = (items[start:end] for start, end in pairwise(bounds))
    with ExitStack() as stack:
        receivers = [stack.enter_context(_start_worker(function, chunk)) for chunk in other_chunks]
        results = list(map(function, first_chunk))
        for receive_results in receivers:
            results += receive_results()
    return results


@contextmanager
def _start_worker(
    function: Callable[[ItemT], ResultT], items: Sequence[ItemT]
) -> Iterator[Callable[[], list[ResultT]]]:
    """Fork a process that maps `function` over `items`, and yield a function that waits for its results."""
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)

    def send_results() -> None:
        reader.close()  # so that `send` fails instead of blocking if the parent was killed
        _process_limit.set(1)
        with suppress(KeyboardInterrupt, BrokenPipeError):
            try:
                writer.send(list(map(function, items)))
            except Exception as error:
                writer.send(error)

    def receive_results() -> list[ResultT]:
        try:
            outcome: list[ResultT] | Exception = reader.recv()
        except EOFError:
            raise ChildProcessError("a worker process was killed, probably because memory ran out.") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    process = context.Process(target=send_results)
    with writer:
        process.start()
    try:
        yield receive_results
    finally:
        process.kill()
        process.join()
        reader.close()
