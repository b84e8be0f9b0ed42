"""Peers for Hamming, L1 and radius self-joins. Call them through `benchlib.child`.

Each searches for every `step`th row, and gives its time scaled to all rows, with a
total that our answer for the same rows must match.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from benchlib.timing import best_time, timed
from benchlib.variants import variant
from numpy.typing import NDArray

from .flat import BLOCKS, use_block

T = TypeVar("T")
Rows = NDArray[Any]
Result = tuple[float, float]


def _fastest(
    search: Callable[[T, Rows], float], settings: Iterable[T], s: Rows, step: int
) -> Result:
    queries = np.ascontiguousarray(s[::step])
    trials = {setting: timed(partial(search, setting, queries)) for setting in settings}
    best = min(trials, key=lambda setting: trials[setting][0])
    seconds, total = trials[best]
    seconds = min(seconds, best_time(lambda: search(best, queries), 2, budget=0.5))
    return seconds * len(s) / len(queries), total


def faiss_hamming(name: str, step: int, k: int) -> Result:
    """With a heap or by counting, at three batch sizes."""
    import faiss

    s = variant(name, "bit").s
    index = faiss.IndexBinaryFlat(8 * s.shape[1])
    index.add(s)

    def search(setting: tuple[bool, int], queries: Rows) -> float:
        index.use_heap, index.query_batch_size = setting
        return float(index.search(queries, k + 1)[0].sum())

    settings = [(heap, batch) for heap in (True, False) for batch in (32, 256, 4096)]
    return _fastest(search, settings, s, step)


def faiss_l1(name: str, step: int, k: int) -> Result:
    import faiss

    s = variant(name).s
    index = faiss.IndexFlat(s.shape[1], faiss.METRIC_L1)
    index.add(s)

    def search(_: None, queries: Rows) -> float:
        return float(index.search(queries, k + 1)[0].sum(dtype=float))

    return _fastest(search, [None], s, step)


def scikit_learn_l1(name: str, step: int, k: int) -> Result:
    from sklearn.neighbors import NearestNeighbors

    s = variant(name).s
    model = NearestNeighbors(n_neighbors=k + 1, algorithm="brute", metric="manhattan")
    model.fit(s)
    return _fastest(lambda _, q: float(model.kneighbors(q)[0].sum()), [None], s, step)


def faiss_range(name: str, step: int, radius: float) -> Result:
    """At each block size. The total counts pairs of different rows."""
    import faiss

    s = variant(name).s
    index = faiss.IndexFlatL2(s.shape[1])
    index.add(s)

    def search(block: tuple[int, int], queries: Rows) -> float:
        use_block(block)
        return float(len(index.range_search(queries, radius**2)[1]) - len(queries))

    return _fastest(search, BLOCKS, s, step)
