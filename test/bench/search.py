"""Single-point search against sqlite-vec and sqlite-vector, from Python and the shell."""

import argparse
import sqlite3
import subprocess
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from statistics import median

import apsw
import numpy as np
import sqlite_vec
from benchlib.database import connect
from benchlib.datasets import Dataset, Vectors, load, sample_rows
from benchlib.paths import CACHE, EXTENSION, creating
from benchlib.report import print_table
from benchlib.timing import timed

SETS = ("fashion", "uniform-1000x16", "uniform-1000x384", "wordnet")
K = 10
QUERIES = 2000
CHECKED = 20
CONNECTIONS = 7
SECONDS = 1.0  # for one contender's repeated searches


@dataclass(frozen=True)
class Contender:
    """In the SQL, `:point` is the vector and `{d}` its dimensions."""

    name: str
    extension: str
    search: str
    build: str = ""  # run once, on a copy of the database
    start: str = ""  # run on each connection

    def database(self, data: Dataset) -> Path:
        if not self.build:
            return data.database()
        path = CACHE / f"databases/{data.name}-{self.name.split()[0]}.db"
        if not path.exists():
            with creating(path) as new:
                with closing(sqlite3.connect(data.database())) as original:
                    original.execute("VACUUM INTO ?", (str(new),))
                with closing(connect(new, self.extension)) as db:
                    db.execute(self.build.format(d=data.s.shape[1])).fetchall()
        return path

    def preamble(self, data: Dataset) -> str:
        return self.start.format(d=data.s.shape[1])

    def open(self, data: Dataset) -> apsw.Connection:
        db = connect(self.database(data), self.extension)
        db.execute(self.preamble(data)).fetchall()
        return db

    def ask(self, db: apsw.Connection, point: bytes) -> list[tuple[int, float]]:
        return list(db.execute(self.search, {"point": point}))


OUR_SEARCH = f"SELECT s_id, distance FROM knn_search(:point, {K}, 's')"
VEC_SEARCH = f"SELECT rowid, distance FROM vec WHERE v MATCH :point AND k = {K}"
VEC_BUILD = """CREATE VIRTUAL TABLE vec USING vec0(v float[{d}]);
               INSERT INTO vec(rowid, v) SELECT id, v FROM s; DROP TABLE s;"""
VECTOR_INIT = "SELECT vector_init('s', 'v', 'type=FLOAT32,dimension={d},distance=L2');"
MMAP = "PRAGMA mmap_size = 2000000000;"
CONTENDERS = (
    Contender("knnjoin", str(EXTENSION), OUR_SEARCH),
    Contender("knnjoin with mmap", str(EXTENSION), OUR_SEARCH, start=MMAP),
    Contender("sqlite-vec", sqlite_vec.loadable_path(), VEC_SEARCH, VEC_BUILD),
    Contender(
        "sqlite-vec with mmap", sqlite_vec.loadable_path(), VEC_SEARCH, VEC_BUILD, MMAP
    ),
    Contender(
        "sqlite-vec on the plain table",
        sqlite_vec.loadable_path(),
        f"SELECT id, vec_distance_l2(v, :point) AS d FROM s ORDER BY d LIMIT {K}",
    ),
    Contender(
        "sqlite-vector quantised",
        str(files("sqlite_vector.binaries") / "vector"),
        f"SELECT rowid, distance FROM vector_quantize_scan('s', 'v', :point, {K})",
        VECTOR_INIT + "SELECT vector_quantize('s', 'v');",
        VECTOR_INIT + "SELECT vector_quantize_preload('s', 'v');",
    ),
)
PLAIN_READ = Contender("", str(EXTENSION), "SELECT id, 0 FROM s WHERE v = :point")


def queries_for(data: Dataset) -> Vectors:
    """The set's own, or else points between two of its rows."""
    if data.r is not None:
        return data.r[:QUERIES]
    rows = data.s[np.resize(sample_rows(len(data.s), 2 * QUERIES), (2, QUERIES))]
    return (0.8 * rows[0] + 0.2 * rows[1][::-1]).astype(np.float32)


def true_ids(data: Dataset, points: Vectors) -> list[set[int]]:
    s = data.s.astype(float)
    squares = np.einsum("ij,ij->i", s, s) - 2 * points.astype(float) @ s.T
    return [set(row[:K]) for row in np.argpartition(squares, K)]


def first_search(contender: Contender, data: Dataset, point: bytes) -> float:
    """Opening the connection is not timed, but whatever the search needs first is."""
    with closing(connect(contender.database(data), contender.extension)) as db:
        db.execute("SELECT count(*) FROM sqlite_master").fetchall()
        preparing, _ = timed(lambda: db.execute(contender.preamble(data)).fetchall())
        return preparing + timed(partial(contender.ask, db, point))[0]


def repeat(search: Callable[[bytes], object], points: list[bytes]) -> list[float]:
    times: list[float] = []
    spent = 0.0
    while len(times) < len(points) and (spent < SECONDS or len(times) < CHECKED):
        times.append(timed(partial(search, points[len(times)]))[0])
        spent += times[-1]
    return times


def shell_seconds(contender: Contender, data: Dataset, points: list[bytes]) -> float:
    """A whole sqlite3 process, with one statement for each point."""
    searches = (contender.search.replace(":point", f"x'{p.hex()}'") for p in points)
    script = f".load {contender.extension}\n{contender.preamble(data)}\n"
    script += ";\n".join(searches) + ";\n"
    command = ["sqlite3", "-bail", "-init", "/dev/null", str(contender.database(data))]
    run = partial(
        subprocess.run, input=script.encode(), capture_output=True, check=True
    )
    return timed(lambda: run(command))[0]


def measure(
    contender: Contender, data: Dataset, points: list[bytes], true: list[set[int]]
) -> dict[str, object]:
    first = median(first_search(contender, data, p) for p in points[:CONNECTIONS])
    with closing(contender.open(data)) as db:
        times = repeat(partial(contender.ask, db), points)
        found = [{id for id, _ in contender.ask(db, p)} for p in points[:CHECKED]]
    recall = sum(len(a & b) for a, b in zip(found, true, strict=True)) / (K * CHECKED)
    if contender.search == OUR_SEARCH and recall != 1:
        raise AssertionError(f"recall on {data.name} is {recall}")
    alone = median(shell_seconds(contender, data, [p]) for p in points[:CONNECTIONS])
    many = shell_seconds(contender, data, points[: len(times)])
    return {
        "": contender.name,
        "first": 1e3 * first,
        "searches": len(times),
        "mean": 1e3 * sum(times) / len(times),
        "median": 1e3 * median(times),
        "shell, one": 1e3 * alone,
        "shell, mean": 1e3 * many / len(times),
        "recall": recall,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    for name in parser.parse_args().sets:
        data = load(name)
        queries = queries_for(data)
        true = true_ids(data, queries[:CHECKED])
        points = [query.tobytes() for query in queries]
        rows = [measure(contender, data, points, true) for contender in CONTENDERS]
        size = "{:,} x {}".format(*data.s.shape)
        print_table(f"Milliseconds a search, {name}, {size}, k={K}", rows)
        floor = median(first_search(PLAIN_READ, data, p) for p in points[:CONNECTIONS])
        print(
            f"\nSQLite alone reads the plain table's vectors in {1e3 * floor:.3g} ms."
        )


if __name__ == "__main__":
    main()
