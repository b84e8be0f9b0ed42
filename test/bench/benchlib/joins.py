"""One description of a join, for us, the peers and the checker."""

from dataclasses import dataclass

import numpy as np

from .datasets import Dataset, Vectors, load


@dataclass(frozen=True)
class Join:
    """A self-join of S, in which no row is its own neighbour, or R against S."""

    data: Dataset
    k: int = 10
    metric: str = "l2"
    self_join: bool = True

    @property
    def queries(self) -> Vectors:
        rows = self.data.s if self.self_join else self.data.r
        if rows is None:
            raise ValueError(f"{self.data.name} has no query rows")
        return rows

    @property
    def peer_k(self) -> int:
        """What to ask of a peer, which finds each row of a self-join itself too."""
        return self.k + self.self_join

    @property
    def label(self) -> str:
        n, d = self.data.s.shape
        kind = "self-join" if self.self_join else f"{len(self.queries):,} queries"
        name = self.data.name.partition("-")[0]
        return f"{name} {n:,} x {d}, {kind}, {self.metric}, k={self.k}"

    def call(self, strategy: str = "exact", options: str = "") -> str:
        """The `knn_join(...)` term over `data.database()`."""
        r = "s" if self.self_join else "r"
        options = f"metric={self.metric} {options}".strip()
        return f"knn_join('{r}', 's', {self.k}, '{strategy}', '{options}')"

    def for_peer(self, vectors: Vectors) -> Vectors:
        """Under cosine, unit rows, which a peer can rank by L2 or inner product."""
        if self.metric != "cosine":
            return vectors
        unit: Vectors = vectors / np.sqrt(np.vecdot(vectors, vectors))[:, None]
        return unit


_WORKLOADS = {
    "uniform": ("uniform-30000x512", 30, "l2", True),
    "uniform-256": ("uniform-50000x256", 10, "l2", True),
    "fashion": ("fashion", 10, "l2", True),
    "fashion-queries": ("fashion", 10, "l2", False),
    "glove": ("glove", 10, "cosine", True),
    "wordnet": ("wordnet", 10, "cosine", True),
    "sift": ("sift", 10, "l2", True),
    "sift-queries": ("sift", 10, "l2", False),
}
WORKLOADS = tuple(_WORKLOADS)


def workload(name: str) -> Join:
    """One of the standard joins in WORKLOADS, or `<data set>/<k>` under l2."""
    if name not in _WORKLOADS:
        rows, _, count = name.partition("/")
        return Join(load(rows), int(count), self_join=load(rows).r is None)
    data, k, metric, self_join = _WORKLOADS[name]
    return Join(load(data), k, metric, self_join)
