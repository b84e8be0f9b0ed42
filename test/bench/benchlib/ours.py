"""Time our joins and get their answers."""

import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .database import connect, query_in_child
from .joins import Join
from .timing import best_time

Timer = Callable[[Callable[[], object]], float]


@dataclass(frozen=True)
class Timing:
    seconds: float
    stats: dict[str, Any]  # knn_stats()


@dataclass(frozen=True)
class Answer:
    """A line of k neighbours for each row asked about."""

    ids: NDArray[np.int64]
    distances: NDArray[np.float64]
    peak_bytes: int


def time_join(
    join: Join, strategy: str = "exact", options: str = "", timer: Timer = best_time
) -> Timing:
    """From opening the file to the last row, on a new connection each run."""
    path = join.data.database()
    sql = f"SELECT count(*), sum(distance) FROM {join.call(strategy, options)}"
    expected = len(join.queries) * join.k
    stats: dict[str, Any] = {}

    def run() -> None:
        with closing(connect(path)) as db:
            count, _ = db.execute(sql).get
            stats.update(json.loads(db.execute("SELECT knn_stats()").get))
        if count != expected:
            raise AssertionError(f"{sql} gave {count} rows, not {expected}")

    return Timing(timer(run), stats)


def answer(
    join: Join, rows: NDArray[np.int64], strategy: str = "exact", options: str = ""
) -> Answer:
    """Run the whole join in a child process, and keep the lists of `rows`."""
    # The plus sign hides the filter from the extension, which would skip other rows.
    sql = f"""SELECT r_id, s_id, distance FROM {join.call(strategy, options)}
              WHERE +r_id IN ({",".join(map(str, rows))})"""
    found, peak = query_in_child(join.data.database(), sql)
    lists = np.array(found).reshape(len(rows), join.k, 3)[rows.argsort().argsort()]
    np.testing.assert_array_equal(lists[:, :, 0], np.tile(rows[:, None], join.k))
    return Answer(lists[:, :, 1].astype(np.int64), lists[:, :, 2], peak)
