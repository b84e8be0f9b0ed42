"""knn_graph: look-ups, building, refreshing, the cost to writers, and size."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import apsw
import numpy as np
from benchlib import ours
from benchlib.database import connect
from benchlib.datasets import Dataset, load, uniform
from benchlib.joins import Join
from benchlib.parts import run_parts
from benchlib.paths import CACHE
from benchlib.report import print_table
from benchlib.timing import best_time, timed

Row = dict[str, object]

LOOKUPS = 20_000
RUNS = 3
LOOKUP = "SELECT s_id, distance FROM g WHERE r_id = ?"


@contextmanager
def scratch(data: Dataset | None = None) -> Iterator[apsw.Connection]:
    """A connection to a copy of the set's file, or to an empty one."""
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        path = Path(folder) / "graph.db"
        if data:
            shutil.copyfile(data.database(), path)
        with closing(connect(path)) as db:
            # The first commit would otherwise wait for the copy to reach the disk.
            db.execute("CREATE TABLE flushed(x)")
            yield db


def create(db: apsw.Connection, join: Join, options: str = "") -> None:
    db.execute(
        f"CREATE VIRTUAL TABLE g USING knn_graph(s, k={join.k}, metric={join.metric} {options})"
    )


def tree_query(data: Dataset, k: int) -> float:
    """Seconds for one query of scikit-learn's KD-tree, at its best leaf size."""
    from sklearn.neighbors import KDTree

    points = data.s.astype(np.float64)

    def ask(tree: KDTree) -> None:
        for row in range(len(points)):
            tree.query(points[row : row + 1], k + 1)

    trees = [KDTree(points, leaf_size=size) for size in (5, 10, 20, 40)]
    return min(best_time(partial(ask, tree)) for tree in trees) / len(points)


def time_lookups(db: apsw.Connection, rows: int) -> dict[str, float]:
    """Seconds for a look-up of a random id, in each way of asking."""
    ids = np.random.default_rng(1).integers(rows, size=LOOKUPS).tolist()
    db.execute("CREATE TEMP TABLE wanted(id)")
    with db:
        db.executemany("INSERT INTO wanted VALUES (?)", zip(ids))
    cursor = db.cursor()

    def each(sql: str) -> None:
        for key in ids:
            cursor.execute(sql, (key,)).fetchall()

    def each_in_transaction(sql: str) -> None:
        with db:
            each(sql)

    joined = "SELECT sum(s_id), sum(distance) FROM wanted CROSS JOIN g ON r_id = id"
    search = "SELECT s_id, distance FROM knn_search(?, 6, 'g')"
    times = {
        "in a join": best_time(lambda: db.execute(joined).get),
        "a statement each, one transaction": best_time(
            partial(each_in_transaction, LOOKUP)
        ),
        "a transaction each": best_time(partial(each, LOOKUP)),
        "knn_search, one transaction": best_time(partial(each_in_transaction, search)),
        "for scale: 1 row by rowid, a transaction each": best_time(
            partial(each, "SELECT id FROM s WHERE id = ?")
        ),
    }
    with closing(connect(db.filename)) as fresh:
        first = timed(lambda: fresh.execute(LOOKUP, (ids[0],)).fetchall())[0]
    return {way: seconds / LOOKUPS for way, seconds in times.items()} | {
        "the first on a new connection": first
    }


def lookups() -> None:
    small, large = load("munsell"), load("glove")
    tree = tree_query(small, 6)
    with scratch(small) as db:
        create(db, Join(small, 6, "npsim"))
        few = time_lookups(db, len(small.s))
    with scratch(large) as db:
        create(db, Join(large, 6, "cosine"), "strategy=approx")
        many = time_lookups(db, len(large.s))
    print_table(
        f"A look-up, k=6, from Python; a KD-tree query takes {tree * 1e6:.0f} us",
        [
            {
                "how": way,
                "Munsell, us": few[way] * 1e6,
                "times faster than the tree": tree / few[way],
                "GloVe, us": many[way] * 1e6,
                "GloVe / Munsell": many[way] / few[way],
            }
            for way in few
        ],
    )


def bytes_of(db: apsw.Connection, table: str) -> int:
    """The pages that emptying a table would free."""
    db.execute("BEGIN")
    before = db.pragma("freelist_count")
    db.execute(f"DELETE FROM {table}")
    pages = db.pragma("freelist_count") - before + 1
    db.execute("ROLLBACK")
    return int(pages * db.pragma("page_size"))


def time_build(join: Join) -> Row:
    joins: list[float] = []
    builds: list[float] = []
    with scratch(join.data) as db:
        while len(builds) < RUNS and sum(builds) < 6:
            db.execute("DROP TABLE IF EXISTS g")
            joins.append(ours.time_join(join, timer=partial(best_time, runs=1)).seconds)
            with closing(connect(db.filename)) as fresh:
                builds.append(timed(partial(create, fresh, join))[0])
        neighbours = len(join.data.s) * join.k
        stored = sum(bytes_of(db, f"g_{name}") for name in ("lists", "roster"))
        return {
            "graph": join.label,
            "join, s": min(joins),
            "build, s": min(builds),
            "build / join": min(builds) / min(joins),
            "bytes a neighbour": stored / neighbours,
            "reverse index": bytes_of(db, "g_reverse") / neighbours,
        }


def builds() -> None:
    joins = [
        Join(load("fashion")),
        Join(uniform(30_000, 512), 30),
        Join(load("glove").subset(10_000), 10, "cosine"),
        Join(load("munsell"), 6, "npsim"),
    ]
    print_table("Building, commit included", [time_build(join) for join in joins])


def refreshes() -> None:
    data = load("fashion")
    assert data.r is not None
    spare = (vector.tobytes() for vector in data.r)
    keys = iter(np.random.default_rng(1).permutation(len(data.s)).tolist())
    changes = {
        "updated": "UPDATE s SET v = :v WHERE id = :id",
        "inserted": "INSERT INTO s(v) VALUES (:v)",
        "deleted": "DELETE FROM s WHERE id = :id",
    }
    with scratch(data) as db:
        create(db, Join(data))

        def command(name: str) -> None:
            db.execute("INSERT INTO g(g) VALUES (?)", (name,))

        def refresh_after(sql: str, count: int) -> float:
            with db:
                for _ in range(count):
                    db.execute(sql, {"v": next(spare), "id": next(keys)})
            return timed(partial(command, "refresh"))[0]

        rebuild = best_time(partial(command, "rebuild"))
        rows: list[Row] = []
        for count, change in [*((100, name) for name in changes), (1, "updated")]:
            seconds = min(refresh_after(changes[change], count) for _ in range(RUNS))
            rows.append(
                {
                    "rows": f"{count} {change}",
                    "refresh, s": seconds,
                    "refresh / rebuild": seconds / rebuild,
                }
            )
        check = "SELECT count(*), sum(s_id * rank), sum(distance) FROM "
        if db.execute(check + "g").get != db.execute(check + Join(data).call()).get:
            raise AssertionError("the refreshed graph is not the join")
    print_table(
        f"Refreshing Fashion-MNIST, k=10; a rebuild takes {rebuild:.2f} s", rows
    )


def time_inserts(data: Dataset, graph: bool) -> dict[str, float]:
    vectors = [(vector.tobytes(),) for vector in data.s[:10_000]]
    insert = "INSERT INTO s(v) VALUES (?)"
    with scratch() as db:
        # Waiting for the disk would hide the triggers' cost.
        db.pragma("synchronous", "OFF")
        db.execute("CREATE TABLE s(id INTEGER PRIMARY KEY, v BLOB); CREATE TABLE r(v)")
        with db:
            db.executemany("INSERT INTO r VALUES (?)", vectors)
        if graph:
            create(db, Join(data))

        def in_bulk() -> None:
            with db:
                db.executemany(insert, vectors)

        return {
            "10,000 in a transaction": best_time(in_bulk),
            "a commit each": best_time(lambda: db.executemany(insert, vectors[:500])),
            "INSERT ... SELECT": best_time(
                lambda: db.execute("INSERT INTO s(v) SELECT v FROM r")
            ),
        }


def inserts() -> None:
    rows: list[Row] = []
    for data in (load("fashion"), load("glove"), uniform(10_000, 16)):
        without, watched = time_inserts(data, False), time_inserts(data, True)
        ratios = {way: watched[way] / without[way] for way in without}
        rows.append({"dimensions": data.s.shape[1], **ratios})
    print_table("Inserting, no syncs: time with a graph / time without", rows)


if __name__ == "__main__":
    run_parts(
        __doc__, {part.__name__: part for part in (lookups, builds, refreshes, inserts)}
    )
