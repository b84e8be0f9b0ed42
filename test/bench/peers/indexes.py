"""The approximate peers behind one interface, each with the builds worth trying."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import isqrt
from typing import Any, ClassVar, cast

import numpy as np
from benchlib.datasets import Vectors
from benchlib.joins import Join
from benchlib.timing import THREADS
from benchlib.truth import Ids

Settings = dict[str, Any]


class Index(ABC):
    """Constructing one builds it. Libraries load late, as some may be absent."""

    package: ClassVar[str]
    depths: ClassVar[Sequence[int]] = (0,)  # numbers of candidates to score exactly
    most_effort = 1024  # cells to visit, or the like: more gives higher recall

    @abstractmethod
    def __init__(self, join: Join, **settings: Any) -> None: ...

    @staticmethod
    @abstractmethod
    def builds(join: Join) -> list[Settings]:
        """Settings to try, the cheapest to build first."""

    def prepare(self, join: Join) -> None:  # noqa: B027
        """Any further building that this kind of join needs."""

    @abstractmethod
    def search(self, join: Join, rows: Ids, effort: int, depth: int) -> Any:
        """A line of `join.peer_k` ids for each of these rows of `join.queries`."""


def _queries(join: Join, rows: Ids) -> Vectors:
    return join.for_peer(join.queries[rows])


def _cells(join: Join, *factors: float) -> list[int]:
    return [int(factor * isqrt(len(join.data.s))) for factor in factors]


class FaissIvf(Index):
    package = "faiss"
    depths = (20, 30, 55, 100, 200)

    def __init__(self, join: Join, factory: str, inner_product: bool) -> None:
        import faiss

        s = join.for_peer(join.data.s)
        metric = faiss.METRIC_INNER_PRODUCT if inner_product else faiss.METRIC_L2
        self.index: Any = faiss.index_factory(s.shape[1], factory, metric)
        self.ivf: Any = faiss.extract_index_ivf(self.index)
        self.most_effort = self.ivf.nlist
        # Training counts towards the time, and the defaults spend too long on it.
        self.ivf.cp.niter = 8
        self.ivf.cp.min_points_per_centroid = 1
        self.index.train(s[:: max(1, len(s) // (40 * self.ivf.nlist))])
        self.index.add(s)

    @staticmethod
    def builds(join: Join) -> list[Settings]:
        d = join.data.s.shape[1]
        codes = [("", f"PQ{d // 2}")]
        if d > 512:
            codes = [("", f"PQ{d // 4}"), ("PCA128,", "PQ128")]
        elif d > 256:
            codes += [("", f"PQ{d // 4}")]
        else:
            codes += [("", f"PQ{d}")]
        cosine = join.metric == "cosine"
        # Coding residuals costs a search nothing only under the inner product.
        residual = "r" if cosine else ""
        factors = (0.5, 1, 2) if len(join.data.s) < 500_000 else (1, 2)
        return [
            {
                "factory": f"{rotation}IVF{cells},{code}x4fs{residual},RFlat",
                "inner_product": cosine,
            }
            for cells in _cells(join, *factors)
            for rotation, code in codes
        ]

    def search(self, join: Join, rows: Ids, effort: int, depth: int) -> Any:
        self.ivf.nprobe = effort
        self.index.k_factor = depth / join.peer_k
        return self.index.search(_queries(join, rows), join.peer_k)[1]


class FaissHnsw(Index):
    package = "faiss"

    def __init__(self, join: Join, factory: str, expansion: int) -> None:
        import faiss

        s = join.for_peer(join.data.s)
        self.index = cast(Any, faiss.index_factory(s.shape[1], factory))
        self.index.hnsw.efConstruction = expansion
        self.index.train(s)
        self.index.add(s)

    @staticmethod
    def builds(join: Join) -> list[Settings]:
        return [
            {"factory": f"HNSW{links},SQfp16", "expansion": expansion}
            for links, expansion in ((16, 40), (24, 80), (32, 160))
        ]

    def search(self, join: Join, rows: Ids, effort: int, depth: int) -> Any:
        self.index.hnsw.efSearch = effort
        return self.index.search(_queries(join, rows), join.peer_k)[1]


class Scann(Index):
    package = "scann"
    depths = (25, 50, 100, 200)

    def __init__(self, join: Join, cells: int, block: int, soar: bool) -> None:
        import scann

        cosine = join.metric == "cosine"
        self.most_effort = cells
        builder = scann.scann_ops_pybind.builder(
            join.for_peer(join.data.s),
            join.peer_k,
            "dot_product" if cosine else "squared_l2",
        )
        builder.set_n_training_threads(THREADS)
        builder.tree(
            cells,
            1,
            training_sample_size=40 * cells,
            min_partition_size=5,
            training_iterations=8,
            spherical=cosine,
            quantize_centroids=True,
            soar_lambda=1.5 if soar else None,
        )
        builder.score_ah(
            block,
            anisotropic_quantization_threshold=0.2 if cosine else float("nan"),
            training_sample_size=5000,
        )
        self.index = builder.reorder(100).build()
        self.index.set_num_threads(THREADS)

    @staticmethod
    def builds(join: Join) -> list[Settings]:
        return [
            {"cells": cells, "block": block, "soar": soar}
            for cells in _cells(join, 1.5)
            for block in ((2, 4) if join.data.s.shape[1] > 256 else (2,))
            for soar in ((False, True) if join.metric == "cosine" else (False,))
        ]

    def search(self, join: Join, rows: Ids, effort: int, depth: int) -> Any:
        queries = _queries(join, rows)
        batch = min(2048, -(-len(rows) // THREADS))
        return self.index.search_batched_parallel(
            queries, join.peer_k, depth, effort, batch
        )[0]


class Lorann(Index):
    package = "lorann"
    depths = (30, 60, 120, 250, 500, 1000)

    def __init__(self, join: Join, cells: int, **settings: Any) -> None:
        import lorann

        self.most_effort = cells
        self.s = join.for_peer(join.data.s)  # the index keeps no copy
        distance = lorann.IP if join.metric == "cosine" else lorann.L2
        self.index = lorann.LorannIndex(self.s, cells, distance=distance, **settings)
        self.index.build(n_threads=THREADS)

    @staticmethod
    def builds(join: Join) -> list[Settings]:
        d = join.data.s.shape[1]
        reduced = (96, 128) if d > 512 else (128, 192) if d > 256 else (None,)
        return [
            {"cells": cells, "global_dim": dimensions, "train_size": train_size}
            for cells in _cells(join, 1, 2)
            for dimensions in reduced
            for train_size in (1, 2)
        ]

    def search(self, join: Join, rows: Ids, effort: int, depth: int) -> Any:
        queries = _queries(join, rows)
        return self.index.search(queries, join.peer_k, effort, depth, n_threads=THREADS)


class Usearch(Index):
    package = "usearch"

    def __init__(self, join: Join, links: int, expansion: int) -> None:
        from usearch.index import Index as Graph

        self.index: Any = Graph(
            ndim=join.data.s.shape[1],
            metric="ip" if join.metric == "cosine" else "l2sq",
            dtype="bf16",
            connectivity=links,
            expansion_add=expansion,
        )
        s = join.for_peer(join.data.s)
        self.index.add(np.arange(len(s)), s, threads=THREADS)

    @staticmethod
    def builds(join: Join) -> list[Settings]:
        return [{"links": 16, "expansion": 40}, {"links": 24, "expansion": 80}]

    def search(self, join: Join, rows: Ids, effort: int, depth: int) -> Any:
        self.index.expansion_search = effort
        queries = _queries(join, rows)
        return self.index.search(queries, join.peer_k, threads=THREADS).keys


class NnDescent(Index):
    """The graph that it builds is the self-join; only other queries need a search."""

    package = "pynndescent"

    def __init__(self, join: Join, neighbours: int) -> None:
        from pynndescent import NNDescent

        metric = "cosine" if join.metric == "cosine" else "euclidean"
        self.index = NNDescent(
            join.data.s,
            metric,
            n_neighbors=neighbours,
            low_memory=False,
            n_jobs=THREADS,
        )
        self.graph = self.index.neighbor_graph[0]

    @staticmethod
    def builds(join: Join) -> list[Settings]:
        return [{"neighbours": n} for n in (11, 13, 16, 20, 25, 32, 45, 60, 90)]

    def prepare(self, join: Join) -> None:
        self.most_effort = 1 if join.self_join else 40
        if not join.self_join:
            self.index.parallel_batch_queries = True
            self.index.prepare()

    def search(self, join: Join, rows: Ids, effort: int, depth: int) -> Any:
        if join.self_join:
            return self.graph[rows, : join.peer_k]
        return self.index.query(join.queries[rows], join.k, epsilon=effort / 100)[0]


# Likely winners come first, so that tuning can drop the others early.
INDEXES: dict[str, type[Index]] = {
    "LoRANN": Lorann,
    "FAISS IVF": FaissIvf,
    "ScaNN": Scann,
    "PyNNDescent": NnDescent,
    "FAISS HNSW": FaissHnsw,
    "USearch": Usearch,
}


def warm_up(peer: str, join: Join, settings: Settings) -> None:
    """Load the library and let it compile, outside any timing."""
    kind = INDEXES[peer]
    small = Join(join.data.subset(20_000), join.k, join.metric, join.self_join)
    index = kind(small, **(settings if kind is NnDescent else kind.builds(small)[0]))
    index.prepare(small)
    index.search(small, np.arange(100), 1, kind.depths[0])
