"""Multi-core execution with a pool of single-threaded workers.

The model's operations are too small for torch's intra-op parallelism, and its idle threads busy-wait, which slows down
everything else on the machine. So each worker thread gets a whole task, and runs torch with one thread.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Barrier, Lock

import torch

from e2e_core.parallel import ItemT, ResultT, get_process_limit, map_in_processes

_MMAP_THRESHOLD_BYTES = 30 * 2**20

_pool_startup_lock = Lock()


@contextmanager
def create_thread_pool(worker_count: int) -> Iterator[ThreadPoolExecutor]:
    """Yield a pool whose workers each run torch with one thread. Other threads keep their torch thread count."""
    _raise_mmap_threshold()
    pool = ThreadPoolExecutor(worker_count)
    startup_barrier = Barrier(worker_count)

    def initialize_worker(_: int) -> None:
        torch.get_num_threads()  # triggers torch's lazy per-thread initialization, which would undo the next line
        torch.set_num_threads(1)
        startup_barrier.wait()

    try:
        # `set_num_threads` also sets the default for new threads, so restore it before another pool starts.
        with _pool_startup_lock:
            original_thread_count = torch.get_num_threads()
            list(pool.map(initialize_worker, range(worker_count)))
            torch.set_num_threads(original_thread_count)
        yield pool
    finally:
        startup_barrier.abort()
        pool.shutdown(cancel_futures=True)


@contextmanager
def limit_to_one_thread() -> Iterator[None]:
    """Disable torch's intra-op parallelism in the calling thread, so that it does not compete with a pool."""
    original_thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(original_thread_count)


def map_batches(function: Callable[[ItemT], ResultT], batches: Sequence[ItemT], worker_count: int) -> list[ResultT]:
    """Return `function` of each batch, from up to `worker_count` processes if forking is allowed, or else threads."""
    if 1 < worker_count <= get_process_limit():
        _raise_mmap_threshold()
        with limit_to_one_thread():  # OpenMP's threads do not survive a fork
            return map_in_processes(function, batches, max(1, len(batches) // worker_count))
    with create_thread_pool(worker_count) as pool:
        return list(pool.map(function, batches))


def _raise_mmap_threshold() -> None:
    """Free a large block. glibc then reuses freed memory instead of unmapping it, which avoids page faults."""
    torch.empty(_MMAP_THRESHOLD_BYTES, dtype=torch.uint8)
