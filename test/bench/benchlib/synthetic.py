"""Seeded vectors of chosen shapes. Each kind makes `n` rows of `d` float32 values."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


def uniform(random: Generator, n: int, d: int) -> Vectors:
    return random.random((n, d), np.float32)


def gaussian(random: Generator, n: int, d: int) -> Vectors:
    return random.standard_normal((n, d), np.float32)


def lowrank(random: Generator, n: int, d: int) -> Vectors:
    """Twelve directions, and a little noise."""
    rows = gaussian(random, n, d)
    rows *= 0.3
    rows += gaussian(random, n, 12) @ gaussian(random, 12, d)
    return rows


def clusters(random: Generator, n: int, d: int) -> Vectors:
    """A hundred tight ones, far apart."""
    centres = 30 * gaussian(random, 100, d)
    return centres[random.integers(100, size=n)] + gaussian(random, n, d)


def classes(random: Generator, n: int, d: int) -> Vectors:
    """Ten classes of differing spread and rank, one after another."""
    sizes = np.diff(np.linspace(0, n, 11, dtype=int))
    parts = [
        gaussian(random, size, 4 + 2 * i) @ gaussian(random, 4 + 2 * i, d)
        + 3 * gaussian(random, 1, d)
        for i, size in enumerate(sizes)
    ]
    return np.concatenate(parts)


def drifting(random: Generator, n: int, d: int) -> Vectors:
    """The last third, where queries are taken from, is shifted and spread wider."""
    rows = lowrank(random, n, d)
    rows[2 * n // 3 :] = 1.5 * rows[2 * n // 3 :] + 2 * gaussian(random, 1, d)
    return rows


def skewed(random: Generator, n: int, d: int) -> Vectors:
    """Heavy tails, in the values and in the rows' lengths."""
    return np.exp(gaussian(random, n, d) + gaussian(random, n, 1))


def duplicated(random: Generator, n: int, d: int) -> Vectors:
    """Each row occurs about twenty times."""
    return gaussian(random, n // 20, d)[random.integers(n // 20, size=n)]


def offset(random: Generator, n: int, d: int) -> Vectors:
    return gaussian(random, n, d) + np.float32(1000)


KINDS: dict[str, Callable[[Generator, int, int], Vectors]] = {
    make.__name__: make
    for make in (
        uniform,
        gaussian,
        lowrank,
        clusters,
        classes,
        drifting,
        skewed,
        duplicated,
        offset,
    )
}
