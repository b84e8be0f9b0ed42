"""knnjoin.distributed on one-thread workers, against one process with as many threads.

Both go from database files to a result table on disk.
"""

import argparse
import sqlite3
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import knnjoin
import numpy as np
from benchlib.arguments import parse
from benchlib.datasets import Vectors
from benchlib.joins import Join, workload
from benchlib.report import print_table
from benchlib.timing import THREADS, best_time
from dask.distributed import Client
from knnjoin.distributed import Shards, join

SETS = ("fashion", "glove", "fashion-queries")
CHECKSUM = "SELECT count(*), sum((r_id + 1) * s_id * rank % 1000003) FROM neighbours"


def write_shards(folder: Path, name: str, vectors: Vectors, count: int) -> Shards:
    files = [folder / f"{name}-{i}-of-{count}.db" for i in range(count)]
    for file, ids in zip(
        files, np.array_split(range(len(vectors)), count), strict=True
    ):
        with closing(sqlite3.connect(file)) as db, db:
            db.execute("CREATE TABLE t(id INTEGER PRIMARY KEY, v BLOB)")
            rows = ((id, vectors[id].tobytes()) for id in ids.tolist())
            db.executemany("INSERT INTO t VALUES (?, ?)", rows)
    return Shards(files, "t", "v")


def checksum(results: Path) -> list[int]:
    sums = []
    for file in results.glob("*.db"):
        with closing(sqlite3.connect(file)) as db:
            sums.append(db.execute(CHECKSUM).fetchone())
    return [sum(column) for column in zip(*sums, strict=True)]


def new_results(folder: Path, made: list[Path]) -> Path:
    made.append(Path(tempfile.mkdtemp(dir=folder)))
    return made[-1]


def compare(
    client: Client, work: Join, counts: list[int], folder: Path
) -> dict[str, object]:
    made: list[Path] = []
    source = work.data.database()

    def in_one_process() -> None:
        with closing(sqlite3.connect(new_results(folder, made) / "all.db")) as db:
            knnjoin.load(db)
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("ATTACH ? AS source", (str(source),))
            db.execute(f"CREATE TABLE neighbours AS SELECT * FROM {work.call()}")

    def on_workers(r: Shards, s: Shards) -> None:
        join(
            client,
            r,
            s,
            work.k,
            new_results(folder, made),
            progress=False,
            metric=work.metric,
        )

    single = best_time(in_one_process)
    expected = checksum(made[-1])
    row: dict[str, object] = {"join": work.label, "one process": single}
    for count in counts:
        s = write_shards(folder, "s", work.data.s, count)
        r = s if work.self_join else write_shards(folder, "r", work.queries, count)
        seconds = best_time(partial(on_workers, r, s))
        if checksum(made[-1]) != expected:
            raise AssertionError(f"{work.label} differs on {count} shards")
        row[f"{count} shards"] = seconds
        row[f"ratio at {count}"] = seconds / single
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shards", type=int, nargs="+", default=[2, 4])
    arguments = parse(parser, SETS)
    rows = []
    with Client(
        n_workers=THREADS,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
    ) as client:
        for name in arguments.sets:
            with tempfile.TemporaryDirectory() as folder:
                rows.append(
                    compare(client, workload(name), arguments.shards, Path(folder))
                )
    print_table("Seconds for an exact join, written to disk", rows)


if __name__ == "__main__":
    main()
