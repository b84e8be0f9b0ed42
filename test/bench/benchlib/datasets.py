"""Data sets by name, as arrays and as SQLite files. A row's id is its array index."""

import gzip
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import sources, synthetic
from .paths import CACHE, DATA, creating

Vectors = synthetic.Vectors


class MissingDataError(Exception):
    """A set needs a file of $KNNJOIN_DATA that is not there."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """The name keys the cache, so it must differ whenever the vectors do."""

    name: str
    s: Vectors
    r: Vectors | None = None
    s_labels: NDArray[Any] | None = None
    r_labels: NDArray[Any] | None = None

    def database(self) -> Path:
        """A file with `s(id INTEGER PRIMARY KEY, v BLOB)`, and `r` for queries."""
        path = CACHE / f"databases/{self.name}.db"
        if not path.exists():
            with creating(path) as new, closing(sqlite3.connect(new)) as db, db:
                for table, vectors in (("s", self.s), ("r", self.r)):
                    if vectors is not None:
                        db.execute(
                            f"CREATE TABLE {table}(id INTEGER PRIMARY KEY, v BLOB)"
                        )
                        rows = enumerate(row.tobytes() for row in vectors)
                        db.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows)
        return path

    def subset(self, count: int) -> "Dataset":
        """The same set with `count` random rows of S."""
        rows = np.sort(sample_rows(len(self.s), count))
        labels = None if self.s_labels is None else self.s_labels[rows]
        name = f"{self.name}-{count}"
        return Dataset(name, self.s[rows], self.r, labels, self.r_labels)


def sample_rows(total: int, count: int) -> NDArray[np.int64]:
    """Seeded random row numbers; a smaller sample is the start of a larger one."""
    return np.random.default_rng(2).permutation(total)[:count]


def seeded(name: str) -> Dataset:
    """`<kind>-<rows>x<dimensions>`, of a kind in `synthetic`; `-<rows>` adds queries."""
    kind, shape, *queries = name.split("-")
    n, d = map(int, shape.split("x"))
    random = np.random.default_rng([n, d])
    rows = synthetic.KINDS[kind](random, n + sum(map(int, queries)), d)
    return Dataset(name, rows[:n], rows[n:] if queries else None)


def uniform(n: int, d: int, queries: int = 0) -> Dataset:
    return seeded(f"uniform-{n}x{d}" + (f"-{queries}" if queries else ""))


def data_file(name: str) -> Path:
    """A file of $KNNJOIN_DATA."""
    path = DATA / name
    if not path.exists():
        raise MissingDataError(f"{path} is absent; set KNNJOIN_DATA to its folder")
    return path


def read_vecs(path: Path) -> NDArray[Any]:
    """The rows of a .fvecs, .bvecs or .ivecs file."""
    element = {".fvecs": "<f4", ".bvecs": "u1", ".ivecs": "<i4"}[path.suffix]
    d = int(np.fromfile(path, "<i4", 1)[0])
    return np.fromfile(path, [("d", "<i4"), ("v", element, d)])["v"]


def _munsell(name: str) -> sources.Arrays:
    with gzip.open(data_file(f"munsell_{name}.csv.gz"), "rt") as text:
        cells = np.loadtxt(text, str, delimiter=",", skiprows=1)
    return {"s": cells[:, 1:].astype(float), "s_labels": cells[:, 0]}


def _siftsmall() -> sources.Arrays:
    return {
        "s": read_vecs(data_file("siftsmall/siftsmall_base.bvecs")),
        "r": read_vecs(data_file("siftsmall/siftsmall_query.fvecs")),
    }


MAKERS: dict[str, Callable[[], sources.Arrays]] = {
    "fashion": sources.fashion,
    "glove": sources.glove,
    "wordnet": sources.wordnet,
    "sift": sources.sift,
    "siftsmall": _siftsmall,
    "munsell": partial(_munsell, "glossy_1600x401_interpolated"),
    "munsell-5nm": partial(_munsell, "glossy_1600x81"),
    "munsell-matt": partial(_munsell, "matt_1269x421"),
}


@cache
def load(name: str) -> Dataset:
    """A set of MAKERS, made on first use, or a seeded one."""
    if name not in MAKERS:
        return seeded(name)
    path = CACHE / f"sets/{name}.npz"
    if not path.exists():
        made: dict[str, Any] = MAKERS[name]()
        with creating(path) as new:
            np.savez(new, **made)
    with np.load(path) as stored:
        arrays = dict(stored)
    for side in arrays.keys() & {"s", "r"}:
        arrays[side] = np.ascontiguousarray(arrays[side], np.float32)
    return Dataset(name, **arrays)
