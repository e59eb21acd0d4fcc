"""Work spread over the cores. Threads are enough, since OpenCV and onnxruntime release the GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from crackfly.base.progress import Progress, no_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 4  # the Python between the calls leaves no gain past this


def in_parallel(
    work: Callable[[Item], Result], jobs: Sequence[Item], stage: str = "", progress: Progress = no_progress
) -> list[Result]:
    """Results in the order of the jobs. `progress` is called on the caller's thread."""
    results: list[Result] = []
    pool = ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))
    try:
        for result in pool.map(work, jobs):
            results.append(result)
            progress(stage, len(results) / len(jobs))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


@contextmanager
def without_blas_threads() -> Iterator[None]:
    """On small matrices they only spin, and take the cores from ours."""
    import scipy.linalg  # noqa: F401  # it has a BLAS of its own, which must be loaded to be limited
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield
