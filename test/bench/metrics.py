"""Hamming, L1 and radius joins against their peers; narrow types; groups; clusters."""

import argparse
from functools import partial
from math import isclose
from typing import Any

from benchlib import child
from benchlib.database import query, query_in_child
from benchlib.datasets import Dataset
from benchlib.report import print_table
from benchlib.timing import best_time
from benchlib.variants import TYPES, radius_for, variant
from peers.environment import MKL_PYTHON, environment

SETS = ("glove:10000", "wordnet:50000", "fashion")
MANY_ROWS = ("glove", "sift")
K = 10
FEW_GROUPS = 100

Row = dict[str, object]


def label(name: str) -> str:
    n, d = variant(name).s.shape
    return f"{name.partition(':')[0]} {n:,} x {d}"


def run(data: Dataset, sql: str) -> tuple[float, Any]:
    """Seconds from opening the file to the one row of `sql`, and that row."""
    path, rows = data.database(), []
    return best_time(lambda: rows.append(query(path, sql)[0]), 5, 1.5), rows[0]


def self_join(options: str, source: str = "s", k: object = K) -> str:
    return f"knn_join('{source}', '{source}', {k}, '{options}')"


def against_peers(
    name: str, kind: str, call: str, total: str, queries: int, peers: dict[str, Any]
) -> Row:
    """Each peer searches for about `queries` rows, and must agree with our `total`."""
    data = variant(name, kind)
    step = -(-len(data.s) // queries)
    sql = f"SELECT {total} FILTER (WHERE r_id % {step} = 0) FROM {call}"
    seconds, (ours,) = run(data, sql)
    times = {}
    for peer, search in peers.items():
        times[peer], theirs = search(name, step)
        if not isclose(ours, theirs, rel_tol=0 if kind == "bit" else 1e-3):
            raise AssertionError(f"{sql} on {name} gave {ours}, {peer} {theirs}")
    ratio = min(times.values()) / seconds
    return {"set": label(name), "knnjoin": seconds, **times, "times faster": ratio}


def peer(function: str, argument: float, mkl: bool = False) -> Any:
    call = partial(child.call, environment=environment(mkl=mkl))
    if mkl:
        call = partial(call, python=MKL_PYTHON)
    return lambda name, step: call(f"peers.metrics.{function}", name, step, argument)


def hamming(name: str) -> Row:
    peers = {"FAISS": peer("faiss_hamming", K)}
    call = self_join("metric=hamming")
    return against_peers(name, "bit", call, "sum(distance)", 2048, peers)


def l1(name: str) -> Row:
    peers = {"FAISS": peer("faiss_l1", K), "scikit-learn": peer("scikit_learn_l1", K)}
    queries = 4 * 10**9 // variant(name).s.size
    return against_peers(
        name, "", self_join("metric=l1"), "sum(distance)", queries, peers
    )


def radius(name: str) -> Row:
    limit = radius_for(variant(name), K)
    peers = {"FAISS, OpenBLAS": peer("faiss_range", limit)}
    if MKL_PYTHON.exists():
        peers["FAISS, MKL"] = peer("faiss_range", limit, mkl=True)
    call = self_join(f"radius={limit}", k="NULL")
    return against_peers(name, "", call, "count(*)", 2048, peers)


def types(name: str) -> Row:
    row: Row = {"set": label(name)}
    answers = set()
    for kind in TYPES:
        data = variant(name, kind)
        sql = f"SELECT sum(s_id), sum(distance) FROM {self_join(f'type={kind}')}"
        seconds, answer = run(data, sql)
        answers.add(answer)
        peak = query_in_child(data.database(), sql)[1]
        row[kind] = f"{seconds:#.3g} / {peak / 2**20:.0f}"
    if len(answers) > 1:
        raise AssertionError(f"the types disagree on {name}: {answers}")
    return row


def grouped(name: str, count: int) -> Row:
    data = variant(name)
    source = f"SELECT id, v, id % {count} AS g FROM s"
    seconds, _ = run(data, f"SELECT count(*) FROM {self_join('group_by=g', source)}")
    reading, _ = run(data, "SELECT max(v) FROM s")
    row: Row = {"set": label(name), "grouped": seconds, "reading": reading}
    row["times reading"] = seconds / reading
    if count == FEW_GROUPS:
        plain, _ = run(data, f"SELECT count(*) FROM {self_join('')}")
        row |= {"ungrouped": plain, "times faster": plain / seconds}
    return row


def clusters(name: str) -> Row:
    data = variant(name)
    row: Row = {"set": label(name)}
    for neighbours in (1, 100, len(data.s) // 2):
        call = f"knn_clusters('s', {radius_for(data, neighbours)})"
        seconds, (count,) = run(data, f"SELECT sum(s_id = cluster) FROM {call}")
        heading = {1: "1 link a row", 100: "100"}.get(neighbours, "half of all rows")
        row[heading] = f"{seconds:#.3g} / {count:,}"
    return row


PARTS: dict[str, Any] = {
    "hamming": ("Seconds for a Hamming self-join", hamming, SETS),
    "l1": ("Seconds for an L1 self-join", l1, SETS),
    "radius": ("Seconds for a radius self-join", radius, SETS),
    "types": ("Seconds / peak MB for each type", types, SETS),
    "groups": (
        "Seconds with 100 groups",
        partial(grouped, count=FEW_GROUPS),
        (*SETS, "glove"),
    ),
    "tiny": ("Seconds with 100,000 groups", partial(grouped, count=10**5), MANY_ROWS),
    "clusters": ("Seconds / clusters for knn_clusters", clusters, SETS),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of: {' '.join(PARTS)}")
    parts = parser.parse_args().parts or list(PARTS)
    for part in set(parts) - set(PARTS):
        parser.error(f"unknown part {part}; choose from {' '.join(PARTS)}")
    for part in parts:
        title, measure, sets = PARTS[part]
        print_table(title, [measure(name) for name in sets])


if __name__ == "__main__":
    main()
