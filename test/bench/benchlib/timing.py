"""Wall-clock timing, the same for us and the peers."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

THREADS = len(os.sched_getaffinity(0))


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """Seconds that one call took, and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best_time(work: Callable[[], object], runs: int = 3, budget: float = 3) -> float:
    """The shortest of `runs` calls, or of fewer once `budget` seconds are spent."""
    times = [timed(work)[0]]
    while len(times) < runs and sum(times) < budget:
        times.append(timed(work)[0])
    return min(times)
