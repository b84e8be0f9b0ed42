"""The exact peers, on the first rows of R or S, with their times scaled to all rows.

Call these through `benchlib.child`. A flat search takes the same time for every query.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from benchlib.datasets import Vectors
from benchlib.joins import Join, workload
from benchlib.timing import THREADS, best_time

# Queries and rows of S for each matrix product; FAISS's default comes first.
BLOCKS = (
    (4096, 1024),
    (4096, 256),
    (2048, 4096),
    (1024, 1024),
    (1024, 256),
    (512, 512),
)
FAISS_QUERIES, SKLEARN_QUERIES, SQLITE_VEC_QUERIES = 4096, 1024, 8


def _scaled(join: Join, search: Callable[[Vectors], object], count: int) -> float:
    queries = join.queries[:count]
    seconds = best_time(partial(search, queries), budget=1.5)
    return seconds * len(join.queries) / len(queries)


def use_block(block: tuple[int, int]) -> None:
    """Make FAISS multiply blocks of this size, one of BLOCKS."""
    import faiss

    variables: Any = faiss.cvar
    variables.distance_compute_blas_query_bs = block[0]
    variables.distance_compute_blas_database_bs = block[1]


def faiss_flat(name: str) -> dict[str, Any]:
    """FAISS's flat index at its best block size, not counting the time to fill it."""
    import faiss

    join = workload(name)
    s = join.for_peer(join.data.s)
    kind = faiss.IndexFlatIP if join.metric == "cosine" else faiss.IndexFlatL2
    index = kind(s.shape[1])

    def search(block: tuple[int, int], queries: Vectors) -> None:
        use_block(block)
        index.search(join.for_peer(queries), join.peer_k)

    # A part of S is enough to compare block sizes.
    index.add(s[: np.clip(2**21 // s.shape[1], 8192, 24576)])
    trial = join.queries[:FAISS_QUERIES]
    block = min(BLOCKS, key=lambda b: best_time(partial(search, b, trial), runs=2))
    index.add(s[index.ntotal :])
    return {
        "version": faiss.__version__,
        "block": block,
        "seconds": _scaled(join, partial(search, block), FAISS_QUERIES),
    }


def scikit_learn(name: str) -> float:
    """Brute force, on unit rows for cosine: its L2 path is much the faster."""
    from sklearn.neighbors import NearestNeighbors

    join = workload(name)
    model = NearestNeighbors(n_neighbors=join.peer_k, algorithm="brute")
    model.fit(join.for_peer(join.data.s))
    return _scaled(join, lambda q: model.kneighbors(join.for_peer(q)), SKLEARN_QUERIES)


def sqlite_vec_per_row(name: str) -> float:
    """One query of an in-memory vec0 table for each row; it has only one thread."""
    import sqlite_vec
    from benchlib.database import connect  # MKL's Python has no APSW

    join = workload(name)
    db = connect(":memory:", sqlite_vec.loadable_path())
    column = f"v float[{join.data.s.shape[1]}] distance_metric={join.metric}"
    db.execute(f"CREATE VIRTUAL TABLE s USING vec0({column})")
    with db:
        rows = ((row.tobytes(),) for row in join.data.s)
        db.executemany("INSERT INTO s(v) VALUES (?)", rows)

    def search(queries: Vectors) -> None:
        sql = "SELECT rowid, distance FROM s WHERE v MATCH ? AND k = ?"
        for query in queries:
            db.execute(sql, (query.tobytes(), join.peer_k)).fetchall()

    return _scaled(join, search, SQLITE_VEC_QUERIES)


def scipy_tree(name: str) -> float:
    """Building SciPy's k-d tree, in its quickest way, and then querying it."""
    from scipy.spatial import KDTree

    join = workload(name)
    build = partial(KDTree, join.data.s, balanced_tree=False, compact_nodes=False)
    tree = build()
    workers = THREADS if len(join.queries) >= 1000 else 1
    search = partial(tree.query, k=join.peer_k, workers=workers)
    count = 65536 if join.data.s.shape[1] < 8 else FAISS_QUERIES
    return best_time(build) + _scaled(join, search, count)
