"""True answers in float64 for sampled rows, under l2, cosine and dot."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .datasets import sample_rows
from .joins import Join
from .paths import CACHE, creating

Ids = NDArray[np.int64]
Reals = NDArray[np.float64]

SAMPLED_ROWS = 2000
TOLERANCE = 1e-11


def _widen(join: Join, vectors: NDArray[Any]) -> Reals:
    wide = vectors.astype(np.float64)
    if join.metric == "cosine":
        wide /= np.linalg.norm(wide, axis=-1, keepdims=True)
    return wide


def distances(join: Join, rows: Ids, ids: Ids) -> Reals:
    """From each query in `rows` to its line of `ids` in S."""
    x, y = _widen(join, join.queries[rows, None]), _widen(join, join.data.s[ids])
    if join.metric == "l2":
        return np.asarray(np.linalg.norm(x - y, axis=-1))
    return np.asarray({"cosine": 1, "dot": 0}[join.metric] - np.vecdot(x, y))


def _nearest(join: Join, rows: Ids) -> Reals:
    s = _widen(join, join.data.s)
    offset = np.vecdot(s, s) / 2 if join.metric == "l2" else 0
    # The matrix product rounds differently, so it only picks a generous short list.
    keep = min(2 * join.k + 8, len(s) - join.self_join)
    lines = []
    for batch in np.array_split(rows, -(-len(rows) // 64)):
        scores = _widen(join, join.queries[batch]) @ s.T
        np.subtract(offset, scores, out=scores)
        if join.self_join:
            scores[np.arange(len(batch)), batch] = np.inf
        ids = np.array([line.argpartition(keep - 1)[:keep].copy() for line in scores])
        lines.append(np.sort(distances(join, batch, ids))[:, : join.k])
    return np.concatenate(lines)


@dataclass(frozen=True)
class Truth:
    join: Join
    rows: Ids
    nearest: Reals  # the k smallest distances of each row

    def recall(self, ids: Ids) -> float:
        """The share of true neighbours in `ids`; a tie with the k-th counts.

        A peer's lines may hold the row itself in a self-join, and -1 for a gap.
        """
        ids = np.sort(ids.astype(np.int64))
        valid = (ids >= 0) & (ids < len(self.join.data.s))
        valid[:, 1:] &= ids[:, 1:] != ids[:, :-1]
        if self.join.self_join:
            valid &= ids != self.rows[:, None]
        found = distances(self.join, self.rows, np.where(valid, ids, 0))
        limit = self.nearest[:, -1:]
        hits = valid & (found <= limit + TOLERANCE * (1 + abs(limit)))
        return float(np.minimum(hits.sum(axis=1), self.join.k).mean() / self.join.k)

    def check_exact(self, ids: Ids, reported: Reals) -> None:
        """Raise unless these are the true neighbours, in order, at true distances."""
        for expected in (self.nearest, distances(self.join, self.rows, ids)):
            np.testing.assert_allclose(reported, expected, TOLERANCE, TOLERANCE)
        np.testing.assert_equal(self.recall(ids), 1)


def truth(join: Join, count: int = SAMPLED_ROWS) -> Truth:
    """The answer for `sample_rows(len(join.queries), count)`, cached."""
    rows = sample_rows(len(join.queries), count)
    side = "s" if join.self_join else "r"
    path = CACHE / f"truth/{join.data.name}-{side}-{join.metric}-{join.k}-{count}.npy"
    if not path.exists():
        with creating(path) as new:
            np.save(new, _nearest(join, rows))
    return Truth(join, rows, np.load(path))
