"""Ferrada, Bustos and Reyes's approximate self-join (2020), Ma et al.'s "aKNN".

sqrt(n) random rows are centres. Every other row joins the nearest centre whose group
has room. A row then meets the centres, its own group, and the group whose rim is
nearest; more groups if it still lacks k candidates. A centre meets every row.
"""

import math

import numpy as np
from benchlib.datasets import Vectors
from benchlib.truth import Ids
from numpy.typing import NDArray

GROUP_CAP = 2  # times sqrt(n), as for a leaf of `dst`


def assign(distances: Vectors, cap: int) -> Ids:
    """Each row's group, first come first served. Lines are rows, columns centres."""
    homes = distances.argmin(axis=1)
    sizes = np.zeros(distances.shape[1], int)
    closed = np.zeros(distances.shape[1], np.float32)
    for row, home in enumerate(homes.tolist()):
        if closed[home]:
            homes[row] = (distances[row] + closed).argmin()
        sizes[homes[row]] += 1
        if sizes[homes[row]] == cap:
            closed[homes[row]] = np.inf
    return np.asarray(homes)


def choose_visits(distances: Vectors, homes: Ids, k: int) -> NDArray[np.bool]:
    """Which groups each row meets."""
    rows = np.arange(len(homes))
    radii = np.zeros(distances.shape[1], np.float32)
    np.maximum.at(radii, homes, distances[rows, homes])
    sizes = np.bincount(homes, minlength=len(radii))
    to_rims = distances - radii
    to_rims[rows, homes] = np.inf
    candidates = sizes[homes]
    while len(rows):
        chosen = to_rims[rows].argmin(axis=1)
        to_rims[rows, chosen] = np.inf
        candidates[rows] += sizes[chosen]
        rows = rows[candidates[rows] <= k]
    return np.asarray(np.isinf(to_rims))


def self_join(vectors: Vectors, k: int) -> Ids:
    """A line of k neighbours under L2 for each row, in no order."""
    n = len(vectors)
    squares = np.vecdot(vectors, vectors)
    centres, others = np.split(np.random.default_rng(1).permutation(n), [math.isqrt(n)])
    best = np.full((n, k), np.inf, np.float32)
    ids = np.full((n, k), -1)

    def meet(rows: Ids, members: Ids) -> Vectors:
        """Keeps the nearest, and returns squared distances less the row's square."""
        scores: Vectors = vectors[rows] @ (-2 * vectors[members]).T + squares[members]
        scores[rows[:, None] == members] = np.inf
        pool = np.hstack([best[rows], scores])
        names = np.hstack([ids[rows], np.broadcast_to(members, scores.shape)])
        kept = pool.argpartition(k - 1)[:, :k]
        best[rows] = np.take_along_axis(pool, kept, 1)
        ids[rows] = np.take_along_axis(names, kept, 1)
        return scores

    scores = meet(np.arange(n), centres)[others]
    distances = np.sqrt(np.maximum(scores + squares[others, None], 0))
    homes = assign(distances, GROUP_CAP * len(centres))
    visits = choose_visits(distances, homes, k)
    for group, visitors in enumerate(visits.T):
        meet(np.concatenate([others[visitors], centres]), others[homes == group])
    return ids
