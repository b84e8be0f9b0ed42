"""The exact join on shapes that nothing was tuned for, against the best exact peer."""

import argparse
import subprocess
from contextlib import closing
from functools import partial

from benchlib import child, ours
from benchlib.database import connect, query
from benchlib.joins import Join, workload
from benchlib.paths import EXTENSION, ROOT
from benchlib.report import note, print_table
from benchlib.timing import best_time, timed
from benchlib.truth import truth
from peers.environment import MKL_PYTHON, environment

# kind-<rows of S>x<dimensions>[-<rows of R>]/<k>
SHAPES = [
    "gaussian-10x16/1",
    "gaussian-100x33/5",
    "gaussian-1000x3/10",
    "gaussian-1000x128/10",
    "gaussian-10000x2/10",
    "gaussian-1000000x2/10",
    "uniform-1000000x3/1",
    "gaussian-200000x7/10",
    "gaussian-50000x13/10",
    "gaussian-10000x20/10",
    "gaussian-100000x21/1",
    "gaussian-10000x65/100",
    "gaussian-10000x129/1000",
    "lowrank-20000x385/10",
    "gaussian-10000x1537/10",
    "lowrank-10000x4096/10",
    "gaussian-1000000x31-10/10",
    "gaussian-200000x257-100/10",
    "gaussian-1000000x3-1000/10",
    "gaussian-100x50-1000000/1",
    "gaussian-1000x8-1000000/3",
    "skewed-30000x47/10",
    "duplicated-30000x96/10",
    "offset-30000x77/10",
    "clusters-30000x24/10",
    "clusters-30000x200/10",
    "classes-50000x99/20",
]
INTERFACE_SHAPE = "lowrank-20000x385/10"
TREE_DIMENSIONS = 32

NODE_JOIN = """
const { DatabaseSync } = require('node:sqlite');
const [file, extension, sql] = process.argv.slice(1);
const db = new DatabaseSync(file, { allowExtension: true });
db.loadExtension(extension);
db.prepare(sql).get();
"""


def peer_seconds(name: str) -> dict[str, float]:
    call = partial(child.call, environment=environment())
    seconds = {"FAISS": call("peers.flat.faiss_flat", name)["seconds"]}
    if MKL_PYTHON.exists():
        mkl = partial(child.call, python=MKL_PYTHON, environment=environment("", True))
        seconds["FAISS, MKL"] = mkl("peers.flat.faiss_flat", name)["seconds"]
    if workload(name).data.s.shape[1] <= TREE_DIMENSIONS:
        seconds["SciPy k-d tree"] = call("peers.flat.scipy_tree", name)
    return seconds


def row(label: str, seconds: float, peers: dict[str, float]) -> dict[str, object]:
    best = min(peers, key=peers.__getitem__)
    note(f"{label}: {seconds:.3g} s, {peers}")
    return {
        "join": label,
        "ms": 1000 * seconds,
        "best peer": best,
        "its ms": 1000 * peers[best],
        "times faster": peers[best] / seconds,
    }


def warm_seconds(join: Join) -> float:
    """On a connection that has run the join before."""
    sql = f"SELECT count(*), sum(distance) FROM {join.call()}"
    with closing(connect(join.data.database())) as db:
        db.execute(sql).fetchall()
        return best_time(lambda: db.execute(sql).get)


def reading_seconds(join: Join) -> float:
    """What SQLite takes just to step through the vectors."""
    tables = "s" if join.self_join else "rs"
    sql = "SELECT " + ", ".join(f"(SELECT max(v) FROM {table})" for table in tables)
    return best_time(partial(query, join.data.database(), sql))


def interface_seconds(join: Join) -> dict[str, float]:
    """Other ways to run one join. A program's time includes starting it."""
    path = join.data.database()
    sql = f"SELECT count(*), sum(distance) FROM {join.call()}"
    run = partial(subprocess.run, check=True, capture_output=True)
    with path.open("rb") as file:
        run(["dd", "iflag=nocache", "count=0"], stdin=file)
    seconds = {"file not in the page cache": timed(partial(query, path, sql))[0]}
    with closing(connect(path)) as db:
        db.execute("""CREATE TEMP TABLE keyed(id TEXT PRIMARY KEY, v BLOB);
                      INSERT INTO keyed SELECT hex(randomblob(16)), v FROM s""")
        keyed = f"SELECT max(r_id), max(s_id) FROM knn_join('keyed', 'keyed', {join.k})"
        seconds["text keys"] = best_time(lambda: db.execute(keyed).get)
    every_row = f"SELECT r_id, s_id, distance FROM {join.call()}"
    seconds["every row into Python"] = best_time(partial(query, path, every_row))
    shell = ["sqlite3", path, f".load {EXTENSION}", sql]
    seconds["the sqlite3 shell"] = best_time(partial(run, shell))
    try:
        node = ["node", "-e", NODE_JOIN, path, EXTENSION, sql]
        seconds["Node"] = best_time(partial(run, node, cwd=ROOT))
    except (OSError, subprocess.CalledProcessError):
        note("skipped Node, which needs version 22.13 or later")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES)
    rows, interfaces = [], []
    for name in parser.parse_args().shapes:
        join = workload(name)
        true = truth(join, min(64, len(join.queries)))
        answer = ours.answer(join, true.rows)
        true.check_exact(answer.ids, answer.distances)
        peers = peer_seconds(name)
        cold = row(join.label, ours.time_join(join).seconds, peers)
        warm, reading = 1000 * warm_seconds(join), 1000 * reading_seconds(join)
        rows.append(cold | {"ms, warm": warm, "ms, reading alone": reading})
        if name == INTERFACE_SHAPE:
            interfaces = [row(*way, peers) for way in interface_seconds(join).items()]
    print_table("The exact join", rows)
    if interfaces:
        print_table(f"Other ways to run {workload(INTERFACE_SHAPE).label}", interfaces)


if __name__ == "__main__":
    main()
